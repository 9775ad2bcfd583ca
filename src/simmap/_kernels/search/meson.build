built_once = [
  'enumerator',
  'exact',
  'front',
  'problem',
  'scan',
  'sorting',
  'spearman',
  'toplist',
]
built_per_instruction_set = ['cosine_sums', 'fixed_point', 'general', 'sorted_norms']
