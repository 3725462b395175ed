test('floors', executable('test_floors', 'test_floors.c', dependencies: support), kwargs: from_root)

if nvcc.found()
  test('occupancy_calculator',
    executable('test_occupancy_calculator', 'test_occupancy_calculator.c', dependencies: [support, cuda_headers]),
    kwargs: from_root)

  foreach name, source : {'schedule': 'examples/overlap.cu', 'measured_times': 'timing/main.cu'}
    cubin = custom_target(name + '.cubin', input: '../../cuda' / source, output: name + '.cubin',
      command: nvcc_command + ['-cubin', '-arch=sm_90', '@INPUT@', '-o', '@OUTPUT@'],
      depend_files: files('../../cuda/timing/kernels.cu'))
    test(name, executable('test_' + name, 'test_@0@.c'.format(name), dependencies: support),
      args: cubin, kwargs: from_root)
  endforeach
endif
