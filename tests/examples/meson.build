recorded = declare_dependency(
  link_with: static_library('recorded', 'recorded.c', dependencies: support), dependencies: support)

foreach name : ['traces', 'questions', 'pages']
  test('examples-' + name, executable('test_' + name, 'test_' + name + '.c', dependencies: recorded),
    kwargs: with_package)
endforeach

if nvcc.found()
  header_writer = custom_target('header_writer', input: 'header_writer.cu', output: 'header_writer',
    command: nvcc_command + ['@INPUT@', '-o', '@OUTPUT@'], depend_files: example_headers)
  test('examples-header', executable('test_header', 'test_header.c', dependencies: support),
    args: [header_writer, examples], kwargs: from_root)
  test('examples-kernels', executable('test_kernels', 'test_kernels.c', dependencies: recorded),
    kwargs: from_root)
endif
