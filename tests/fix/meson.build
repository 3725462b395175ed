foreach name : ['mapping', 'solver', 'properties']
  test('fix_' + name, executable('test_' + name, 'test_@0@.c'.format(name), 'fixture.c', dependencies: support),
    kwargs: from_root)
endforeach
