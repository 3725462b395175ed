man_page = custom_target('banksim.1',
  input: 'banksim.1.in',
  output: 'banksim.1',
  command: [find_program('make-man-page.sh'), banksim, '@INPUT@'],
  capture: true,
  install: true,
  install_dir: get_option('mandir') / 'man1')

install_data('banksim.bash', rename: 'banksim',
  install_dir: get_option('datadir') / 'bash-completion/completions')

install_subdir('../docs', strip_directory: true, install_dir: get_option('datadir') / 'doc/banksim')

install_headers('../cuda/banksim_trace.cuh')

# All that the commands need, without the tests and the example kernels.
alias_target('program', banksim, gpu_parts)
