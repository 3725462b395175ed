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

# A sanitised library cannot be loaded into Python; tests/api covers it.
has_test_python = get_option('test_python') != '' and get_option('b_sanitize') == 'none'
with_package = from_root
if has_test_python
  test_python = find_program(get_option('test_python'))
  with_package = from_root + {
    'env': from_root['env'] + {
      'BANKSIM_LIBRARY': banksim_library.full_path(),
      'TEST_PYTHON': test_python.full_path(),
      'PYTHONPATH': meson.project_source_root() / 'python',
      'TRITON_CACHE_DIR': meson.current_build_dir() / 'triton-cache',
    },
    'depends': [banksim, banksim_library],
  }
endif

foreach folder : ['model', 'array', 'trace', 'layout', 'sass', 'capture', 'host', 'analysis', 'source', 'examples', 'timing',
    'fix', 'validate', 'report', 'plots', 'api', 'cli', 'python', 'fuzz']
  subdir(folder)
endforeach
