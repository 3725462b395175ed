foreach name : ['accelsim', 'gate']
  test(name, executable('test_' + name, 'test_@0@.c'.format(name), dependencies: support), kwargs: from_root)
endforeach

subdir('fuzz')
