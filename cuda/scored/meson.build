scored_nvcc = nvcc_command + ['-gencode', 'arch=compute_90a,code=sm_90a', '-lineinfo', '@INPUT@', '-o', '@OUTPUT@']
scored_headers = files('kernels.cuh', 'tensor_kernels.cuh', '../examples/hopper_gemm.cu', '../examples/host.cuh')

scored_cubin = custom_target(input: 'main.cu', output: 'scored.cubin', command: scored_nvcc + ['-cubin'],
  depend_files: scored_headers)

# Only a GPU needs it, so it is built on request: ninja -C build cuda/scored/scored
custom_target('scored', input: 'main.cu', output: 'scored', command: scored_nvcc, depend_files: scored_headers)
