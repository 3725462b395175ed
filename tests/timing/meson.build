foreach name : ['floors', 'block_scheduling', 'time_constants']
  test('timing-' + name, executable('test_' + name, 'test_@0@.c'.format(name), dependencies: support), kwargs: from_root)
endforeach

if nvcc.found()
  foreach name, sources : {
    'schedule': ['schedule_cases.cu'],
    'time_reports': ['report_cases.cu'],
    'measured_times': ['../../cuda/timing/main.cu', '../../cuda/timing/extremes.cu'],
  }
    cubins = []
    foreach source : sources
      cubins += custom_target(input: source, output: '@BASENAME@.cubin',
        command: nvcc_command + ['-cubin', '-arch=sm_90', '@INPUT@', '-o', '@OUTPUT@'],
        depend_files: files('../../cuda/timing/kernels.cu', '../../cuda/examples/overlap.cu'))
    endforeach
    test('timing-' + name, executable('test_' + name, 'test_@0@.c'.format(name), dependencies: recorded,
      include_directories: '..'), args: cubins, kwargs: from_root)
  endforeach
  test('timing-scored', executable('test_scored', 'test_scored.c', dependencies: support), args: scored_cubin, kwargs: from_root)
endif

if is_variable('runtime_library')
  time_cases = []
  foreach output, flags : {'time_cases.cubin': ['-cubin'], 'time_cases': []}
    time_cases += custom_target(input: 'time_cases.cu', output: output,
      command: nvcc_command + flags + ['-arch=sm_90', '@INPUT@', '-o', '@OUTPUT@'],
      depend_files: files('../../cuda/examples/transpose.cu', '../../cuda/timing/store_words.cuh'))
  endforeach
  test('timing-time_model', executable('test_time_model', 'test_time_model.c', dependencies: support),
    args: time_cases, depends: runtime_library, kwargs: from_root)
endif
