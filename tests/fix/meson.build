foreach name : ['solver', 'properties', 'search', 'code', 'advice', 'accesses', 'hardware', 'command', 'measured',
  'compare', 'diff']
  test('fix-' + name, executable('test_' + name, 'test_@0@.c'.format(name), 'fixture.c', dependencies: support),
    kwargs: from_root)
endforeach

test('fix-edit', executable('test_edit', 'test_edit.c', 'edit_fixture.c', dependencies: support), kwargs: from_root)

test('fix-proof', executable('test_proof', 'test_proof.c', 'fixture.c', dependencies: [commands, support]),
  depends: get_variable('runtime_library', []), kwargs: from_root)

benchmark('fix', executable('bench_fix', 'bench_fix.c', dependencies: support), kwargs: from_root)
