# A sanitised library cannot be loaded into Python; tests/api covers it.
if get_option('test_python') != '' and get_option('b_sanitize') == 'none'
  test_python = find_program(get_option('test_python'))
  with_package = from_root + {
    'env': from_root['env'] + {
      'BANKSIM_LIBRARY': banksim_library.full_path(),
      'PYTHONPATH': meson.project_source_root() / 'python',
      'TRITON_CACHE_DIR': meson.current_build_dir() / 'triton-cache',
    },
    'depends': [banksim, banksim_library],
  }
  pytest = ['-m', 'pytest', '-q', '-p', 'no:cacheprovider']

  foreach name : ['commands', 'price', 'interrupts', 'notebook', 'fixture', 'triton', 'triton_fix', 'triton_tuning', 'triton_newest', 'recipes']
    test('python-' + name, test_python, args: [pytest, files('test_' + name + '.py')], kwargs: with_package)
  endforeach
  benchmark('python', test_python, args: files('bench_call.py'), kwargs: with_package)
endif
