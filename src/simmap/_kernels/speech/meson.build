built_once = ['frames']
built_per_instruction_set = ['lanes']
