built_once = [
  'cosine_form',
  'enumerator',
  'exact',
  'front',
  'ordering',
  'problem',
  'pruning',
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
  'cosine_pruner',
  'cosine_sums',
  'general',
  'shuffled_sums',
  'sorted_norms',
]
