test('floors', executable('test_floors', 'test_floors.c', dependencies: support), kwargs: from_root)

if nvcc.found()
  test('occupancy_calculator',
    executable('test_occupancy_calculator', 'test_occupancy_calculator.c', dependencies: [support, cuda_headers]),
    kwargs: from_root)

  overlap_cubin = custom_target('overlap.cubin', input: '../../cuda/examples/overlap.cu', output: 'overlap.cubin',
    command: nvcc_command + ['-cubin', '-arch=sm_90', '@INPUT@', '-o', '@OUTPUT@'])
  test('schedule', executable('test_schedule', 'test_schedule.c', dependencies: support),
    args: overlap_cubin, kwargs: from_root)
endif
