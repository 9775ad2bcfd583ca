built_once = ['frames', 'viterbi']
built_per_instruction_set = ['lanes']
