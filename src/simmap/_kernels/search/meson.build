built_once = [
  'enumerator',
  'exact',
  'front',
  'problem',
  'scan',
  'shortcuts',
  'shuffled',
  'sorting',
  'spearman',
  'toplist',
]
built_per_instruction_set = [
  'coded_cosines',
  'coded_norms',
  'cosine_sums',
  'general',
  'shuffled_sums',
  'sorted_norms',
]
