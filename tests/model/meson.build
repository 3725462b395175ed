foreach name : ['model', 'copy', 'tiles', 'sectors']
  test('model-' + name, executable('test_' + name, 'test_' + name + '.c', dependencies: support), kwargs: from_root)
endforeach

if nvcc.found()
  test('model-occupancy_calculator',
    executable('test_occupancy_calculator', 'test_occupancy_calculator.c', dependencies: [support, cuda_headers]),
    kwargs: from_root)
endif
