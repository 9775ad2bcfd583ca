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

# pyproject.toml keeps what only the build needs out of the wheel.
install_subdir(
  '.',
  install_dir: py.get_install_dir() / 'simmap',
  strip_directory: true,
  install_tag: 'python-runtime',
)
