sass_test = {
  'link_with': static_library('sass-harness', 'harness.c', dependencies: support),
  'dependencies': support,
}

if nvcc.found()
  test('sass-gpu-records', executable('test_gpu_records', 'test_gpu_records.c', kwargs: sass_test), kwargs: from_root)
  test('sass-boxes', executable('test_boxes', 'test_boxes.c', kwargs: sass_test), kwargs: from_root)
  test('sass-loops', executable('test_loops', 'test_loops.c', kwargs: sass_test), kwargs: from_root)
  test('sass-known-bits', executable('test_known_bits', 'test_known_bits.c', kwargs: sass_test), kwargs: from_root)
  test('sass-asynchronous', executable('test_asynchronous', 'test_asynchronous.c', kwargs: sass_test), kwargs: from_root)
  test('sass-unknowns', executable('test_unknowns', 'test_unknowns.c', kwargs: sass_test), kwargs: from_root)
  test('sass-sample', executable('test_sample', 'test_sample.c', kwargs: sass_test), kwargs: from_root)
  test('sass-cli', executable('test_cli', 'test_cli.c', kwargs: sass_test), kwargs: from_root)
  test('sass-launch', executable('test_launch', 'test_launch.c', kwargs: sass_test), kwargs: from_root)
  test('sass-shared-arrays', executable('test_shared_arrays', 'test_shared_arrays.c', kwargs: sass_test),
    kwargs: from_root)
  test('sass-triton', executable('test_triton', 'test_triton.c', kwargs: sass_test), kwargs: from_root)
  test('sass-global-run', executable('test_global_run', 'test_global_run.c', kwargs: sass_test), kwargs: from_root,
    args: custom_target(input: 'sectors.cu', output: 'sectors.cubin',
      command: nvcc_command + ['-cubin', '-arch=sm_90', '-diag-suppress=177', '@INPUT@', '-o', '@OUTPUT@']))
  benchmark('sass', executable('bench_interpreter', 'bench_interpreter.c', kwargs: sass_test), kwargs: from_root)
endif
