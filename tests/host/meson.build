if is_variable('runtime_library')
  driver_stub = ['-lcuda']
  foreach folder : cuda_library_dirs
    driver_stub += ['-L', folder]
  endforeach

  # A default build, which links NVIDIA's runtime statically.
  host_program = custom_target('program', input: 'program.cu', output: 'program',
    command: nvcc_command + ['-arch=sm_90', '-lineinfo', '@INPUT@', '-o', '@OUTPUT@', driver_stub])

  test('host-run', executable('test_run', 'test_run.c', dependencies: support),
    args: host_program, depends: runtime_library, kwargs: from_root)

  results_program = custom_target('results', input: 'results.cu', output: 'results',
    command: nvcc_command + ['-arch=sm_90', '-lineinfo', '-Xptxas=--suppress-stack-size-warning',
      '@INPUT@', '-o', '@OUTPUT@', driver_stub])

  test('host-results', executable('test_results', 'test_results.c', dependencies: support),
    args: results_program, depends: runtime_library, kwargs: from_root)
endif

# These kernels use sparse mma and 128-bit atomics, which older toolkits lack.
if is_variable('runtime_library') and cuda_release.version_compare('>= 12.5')
  tensor_program = custom_target('tensor_cores', input: 'tensor_cores.cu', output: 'tensor_cores',
    command: nvcc_command + ['-gencode=arch=compute_90a,code=sm_90a', '@INPUT@', '-o', '@OUTPUT@'])

  test('host-tensor-cores', executable('test_tensor_cores', 'test_tensor_cores.c', dependencies: support),
    args: tensor_program, depends: runtime_library, kwargs: from_root)

  features_program = custom_target('features', input: 'features.cu', output: 'features',
    command: nvcc_command + ['-arch=sm_90', '@INPUT@', '-o', '@OUTPUT@', driver_stub])

  test('host-features', executable('test_features', 'test_features.c', dependencies: support),
    args: features_program, depends: runtime_library, kwargs: from_root)
endif
