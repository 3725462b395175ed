foreach program : [['timing-kernels', 'main.cu'], ['latency', 'latency.cu'], ['extremes', 'extremes.cu']]
  custom_target(program[0], input: program[1], output: program[0],
    command: nvcc_command + ['-arch=sm_90', '-lineinfo', '@INPUT@', '-o', '@OUTPUT@'],
    depend_files: files('kernels.cu', '../examples/host.cuh'), build_by_default: true)
endforeach

# Slow to compile, so built on request: ninja -C build cuda/timing/mixes
custom_target('mixes', input: 'mixes.cu', output: 'mixes',
  command: nvcc_command + ['-arch=sm_90', '@INPUT@', '-o', '@OUTPUT@'], depend_files: example_headers)

# The time model's constants, likewise on request. Two of them take kernels' times from CUPTI.
foreach name : ['pipes', 'memory', 'launch']
  custom_target(name, input: name + '.cu', output: name, depend_files: [example_headers, files('durations.cuh', 'store_words.cuh')],
    command: nvcc_command + ['-gencode=arch=compute_90a,code=sm_90a', '@INPUT@', '-o', '@OUTPUT@'] +
      (name == 'pipes' ? [] : ['-lcupti']))
endforeach
