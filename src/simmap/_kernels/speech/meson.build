built_once = ['frames', 'prediction']
built_per_instruction_set = ['loops']
