c_example = executable('price', '../../docs/reference/library/price.c', dependencies: libbanksim)
tuning_example = executable('tune', '../../docs/reference/library/tune.c', dependencies: libbanksim)

# This one is built against the first release's header, as an old program was, and runs with today's library.
test('api-library',
  executable('test_library', 'test_library.c',
    c_args: ['-include', meson.current_source_dir() / 'banksim-0.1.0.inc', '-DLIBRARY_PATH="@0@"'.format(banksim_library.full_path()),
      '-DOBJECTS_PATH="@0@"'.format(sim_library.full_path()), '-DC_EXAMPLE="@0@"'.format(c_example.full_path()),
      '-DTUNING_EXAMPLE="@0@"'.format(tuning_example.full_path())],
    dependencies: [libbanksim, support]),
  depends: [c_example, tuning_example],
  kwargs: from_root)

test('api-run',
  executable('test_run', 'test_run.c', c_args: nvcc.found() ? '-DHAS_NVCC' : [], dependencies: [libbanksim, support]),
  kwargs: from_root)

benchmark('library', executable('bench_library', 'bench_library.c', dependencies: [libbanksim, glib]))
