example_kernels = files('hgemm.cu', 'histogram.cu', 'reduction.cu', 'sgemm.cu', 'transpose.cu')
example_headers = files('host.cuh', '../banksim_trace.cuh')

example_nvcc = nvcc_command + ['-lineinfo', '-Xcompiler', '-O2', '@INPUT@', '-o', '@OUTPUT@']
sm_80_and_later = ['-gencode', 'arch=compute_80,code=[sm_90,compute_80]']

examples = custom_target('examples', input: 'main.cu', output: 'examples',
  command: example_nvcc + sm_80_and_later,
  depend_files: example_kernels + example_headers, build_by_default: true)

custom_target('examples-traced', input: 'main.cu', output: 'examples-traced',
  command: example_nvcc + sm_80_and_later + ['-DBANKSIM_TRACE'],
  depend_files: example_kernels + example_headers)
