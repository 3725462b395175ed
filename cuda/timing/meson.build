timing_kernels = custom_target('timing-kernels', input: 'main.cu', output: 'timing-kernels',
  command: nvcc_command + ['-arch=sm_90', '-lineinfo', '@INPUT@', '-o', '@OUTPUT@'],
  depend_files: files('kernels.cu', '../examples/host.cuh'), build_by_default: true)
