# Filled by _kernels/meson.build with what only the build needs.
not_installed = ['meson.build']

subdir('_kernels')

install_subdir(
  '.',
  install_dir: py.get_install_dir() / 'simmap',
  strip_directory: true,
  exclude_files: not_installed,
  install_tag: 'python-runtime',
)
