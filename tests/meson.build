support = declare_dependency(
  link_with: static_library('support', 'support/support.c', 'support/bench.c', 'support/random_requests.c',
    include_directories: sim_include, dependencies: [json_glib, cmocka]),
  include_directories: include_directories('.', '..'),
  dependencies: [sim, json_glib, cmocka])

# test('name', executable('test_name', 'test_name.c', dependencies: support), kwargs: from_root)
from_root = {
  'workdir': meson.project_source_root(),
  'env': {'BANKSIM': banksim.full_path(), 'G_DEBUG': 'fatal-criticals', 'G_SLICE': 'always-malloc'},
  'timeout': 600,
}

foreach folder : ['model', 'array', 'trace', 'layout', 'sass', 'capture', 'host', 'analysis', 'source', 'examples', 'timing',
    'fix', 'validate', 'report', 'plots', 'api', 'cli', 'python', 'fuzz']
  subdir(folder)
endforeach
