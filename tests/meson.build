support = declare_dependency(
  link_with: static_library('support', 'support/support.c', 'support/bench.c',
    include_directories: sim_include, dependencies: [json_glib, cmocka]),
  include_directories: include_directories('.', '..'),
  dependencies: [sim, json_glib, cmocka])

# test('name', executable('test_name', 'test_name.c', dependencies: support), kwargs: from_root)
from_root = {
  'workdir': meson.project_source_root(),
  'env': {'BANKSIM': banksim.full_path(), 'G_DEBUG': 'fatal-criticals', 'G_SLICE': 'always-malloc'},
  'timeout': 600,
}

subdir('core')
subdir('layout')
subdir('fix')
subdir('plot')
subdir('capture')
subdir('sass')
subdir('validate')
subdir('examples')
subdir('toolbox')
subdir('timing')
