built_once = ['nearest', 'partition', 'moves', 'loops', 'entry']
built_per_instruction_set = ['screen']
