built_once = ['maps', 'means']
built_per_instruction_set = ['tiles']
