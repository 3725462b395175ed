foreach name : ['accelsim', 'gate', 'ncu', 'limits', 'interruptions']
  test(name, executable('test_' + name, 'test_@0@.c'.format(name), dependencies: support), kwargs: from_root)
endforeach

test('help',
  executable('test_help', 'test_help.c', c_args: '-DMAN_PAGE="@0@"'.format(man_page.full_path()), dependencies: support),
  depends: man_page,
  kwargs: from_root)

c_example = executable('price', '../../docs/library/price.c', dependencies: libbanksim)
test('library',
  executable('test_library', 'test_library.c',
    c_args: ['-DLIBRARY_PATH="@0@"'.format(banksim_library.full_path()), '-DC_EXAMPLE="@0@"'.format(c_example.full_path())],
    dependencies: [libbanksim, support]),
  depends: c_example,
  kwargs: from_root)

benchmark('library', executable('bench_library', 'bench_library.c', dependencies: [libbanksim, glib]))

subdir('fuzz')
