subdir('_kernels')

py.extension_module(
  'capi',
  'capi.pyx',
  cython_args: cython_args,
  c_args: exact_args,
  limited_api: '3.11',
  subdir: 'simmap',
  install: true,
)

# Meson excludes by exact path, so Python lists what only the build needs.
find = '''
import glob, sys
for pattern in sys.argv[2:]:
    print(*glob.glob(pattern, root_dir=sys.argv[1], recursive=True))
'''
not_installed = run_command(
  [py, '-c', find, meson.current_source_dir()],
  ['**/meson.build', '**/*.pyx', '**/*.h', '_kernels/**/*.pxd', '**/__pycache__'],
  check: true,
).stdout().split()

install_subdir(
  '.',
  install_dir: py.get_install_dir() / 'simmap',
  strip_directory: true,
  exclude_files: not_installed,
  exclude_directories: not_installed,
  install_tag: 'python-runtime',
)
