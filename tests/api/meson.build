c_example = executable('price', '../../docs/reference/library/price.c', dependencies: libbanksim)
test('api-library',
  executable('test_library', 'test_library.c',
    c_args: ['-DLIBRARY_PATH="@0@"'.format(banksim_library.full_path()),
      '-DOBJECTS_PATH="@0@"'.format(sim_library.full_path()), '-DC_EXAMPLE="@0@"'.format(c_example.full_path())],
    dependencies: [libbanksim, support]),
  depends: c_example,
  kwargs: from_root)

benchmark('library', executable('bench_library', 'bench_library.c', dependencies: [libbanksim, glib]))
