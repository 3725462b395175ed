foreach program : [['timing-kernels', 'main.cu'], ['latency', 'latency.cu']]
  custom_target(program[0], input: program[1], output: program[0],
    command: nvcc_command + ['-arch=sm_90', '-lineinfo', '@INPUT@', '-o', '@OUTPUT@'],
    depend_files: files('kernels.cu', '../examples/host.cuh'), build_by_default: true)
endforeach
