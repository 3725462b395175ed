recorded = declare_dependency(
  link_with: static_library('recorded', 'recorded.c', dependencies: support), dependencies: support)

test('example-questions', executable('test_questions', 'test_questions.c', dependencies: recorded),
  kwargs: from_root)

if nvcc.found()
  header_writer = custom_target('header_writer', input: 'header_writer.cu', output: 'header_writer',
    command: nvcc_command + ['@INPUT@', '-o', '@OUTPUT@'], depend_files: example_headers)
  test('tracing-header', executable('test_header', 'test_header.c', dependencies: support),
    args: [header_writer, examples], kwargs: from_root)
endif
