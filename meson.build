project(
  'simmap',
  'c',
  'cython',
  version: '0.2.0',
  meson_version: '>=1.5',
  default_options: ['buildtype=release', 'c_std=c11'],
)

py = import('python').find_installation(pure: false)
source_root = meson.current_source_dir() / 'src'

subdir('src/simmap')
