cupti_dir = ''
foreach folder : cuda_library_dirs
  if cupti_dir == '' and fs.exists(folder / 'libcupti.so')
    cupti_dir = folder
  endif
endforeach

libdl = cc.find_library('dl', required: false)

counters = declare_dependency(
  link_with: static_library('counters', 'counters.c', 'cupti_library.c',
    c_args: '-DCUPTI_DIR="@0@"'.format(cupti_dir),
    include_directories: [sim_include, 'c-shim'],
    dependencies: [glib, cuda_headers, libdl],
    gnu_symbol_visibility: 'hidden',
    pic: true),
  include_directories: ['..', 'c-shim'],
  dependencies: [glib, cuda_headers, libdl])

probe_kernels = declare_dependency(sources: 'kernels.c', include_directories: '..')

probe = executable('banksim-probe', 'main.c', 'driver.c', 'instrument.c', 'replay.c',
  dependencies: [sim, counters, probe_kernels],
  install: true,
  install_dir: gpu_parts_dir)
