built_once = [
  'tracker', 'nearest', 'partition', 'moves', 'swaps', 'subspace', 'sweeping', 'loops', 'entry',
]
built_per_instruction_set = ['screen', 'codes', 'sums']
