built_once = []
built_per_instruction_set = []
