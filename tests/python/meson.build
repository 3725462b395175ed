if has_test_python
  pytest = ['-m', 'pytest', '-q', '-p', 'no:cacheprovider']

  foreach name : ['commands', 'price', 'interrupts', 'notebook', 'fixture', 'triton', 'triton_fix', 'triton_tuning', 'triton_newest', 'recipes']
    test('python-' + name, test_python, args: [pytest, files('test_' + name + '.py')], kwargs: with_package)
  endforeach
  benchmark('python', test_python, args: files('bench_call.py'), kwargs: with_package)
endif
