test('floors', executable('test_floors', 'test_floors.c', dependencies: support), kwargs: from_root)

if nvcc.found()
  test('occupancy_calculator',
    executable('test_occupancy_calculator', 'test_occupancy_calculator.c', dependencies: [support, cuda_headers]),
    kwargs: from_root)
endif
