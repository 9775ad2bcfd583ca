cc = meson.get_compiler('c')
openmp = dependency('openmp', language: 'c', required: get_option('openmp'))

cython_args = ['-I', source_root]
foreach directive : [
  'boundscheck=False',
  'wraparound=False',
  'cdivision=True',
  'initializedcheck=False',
  'auto_pickle=False',
  'autotestdict=False',
]
  cython_args += ['-X', directive]
endforeach

# clang-cl takes GCC-style options behind a prefix.
gnu = cc.get_argument_syntax() == 'msvc' ? '/clang:' : ''
common_args = [gnu + '-fno-math-errno']
# Pausing LLVM's runtime only puts its threads to sleep. It relies on a fork handler of its own,
# which importing scikit-learn turns off.
if (
  openmp.found()
  and cc.has_function('omp_pause_resource_all', dependencies: openmp)
  and not cc.has_header_symbol('omp.h', 'KMP_VERSION_MAJOR', dependencies: openmp)
)
  common_args += '-DSIMMAP_CAN_PAUSE_THREADS'
endif

# Code that is built once decides the answers, so it must round the same way on every machine.
exact_args = common_args + [gnu + '-ffp-contract=off']
# Vector code passes constants to inline functions to get a loop specialised for each.
vector_args = common_args + [
  gnu + '-ffp-contract=fast',
  '-DCYTHON_INLINE=inline __attribute__((always_inline))',
]

instruction_sets = {'baseline': []}
if host_machine.cpu_family() == 'x86_64' and not cc.has_header_symbol('stddef.h', 'SIMMAP_PORTABLE')
  instruction_sets += {
    'avx2': [gnu + '-march=x86-64-v3'],
    'avx512': [gnu + '-march=x86-64-v4', gnu + '-mprefer-vector-width=512'],
  }
endif

# __builtin_cpu_supports lives in compiler-rt, which clang-cl does not link by itself.
link_args = []
if cc.get_id() == 'clang-cl'
  query = [gnu + '--rtlib=compiler-rt', gnu + '-print-libgcc-file-name']
  link_args += run_command(cc.cmd_array(), query, check: true).stdout().strip()
endif

kernel_headers = include_directories('.')

# Each entry: the module below simmap._kernels, its source and its compiler options.
modules = [['runtime', 'runtime.pyx', exact_args], ['dispatch', 'dispatch.pyx', exact_args]]
foreach family : ['pairwise', 'search', 'clusters', 'speech']
  # The family's own meson.build names its `built_once` and `built_per_instruction_set` sources.
  subdir(family)
  foreach name : built_once
    modules += [[f'@family@.@name@', family / name + '.pyx', exact_args]]
  endforeach
  foreach name : built_per_instruction_set
    foreach isa, isa_args : instruction_sets
      modules += [[f'@family@.@name@_@isa@', family / name + '.pyx', vector_args + isa_args]]
    endforeach
  endforeach
endforeach

foreach module : modules
  parts = module[0].split('.')
  py.extension_module(
    parts[-1],
    module[1],
    cython_args: cython_args + ['--module-name', 'simmap._kernels.' + module[0]],
    c_args: module[2],
    include_directories: kernel_headers,
    dependencies: openmp,
    link_args: link_args,
    limited_api: '3.11',
    subdir: parts.length() == 1 ? 'simmap/_kernels' : 'simmap/_kernels' / parts[0],
    install: true,
  )
endforeach
