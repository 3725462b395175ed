cupti_dir = ''
foreach folder : cuda_library_dirs
  if cupti_dir == '' and fs.exists(folder / 'libcupti.so')
    cupti_dir = folder
  endif
endforeach

# A compiler check would also find another toolkit's headers on the default path, so this looks beside cupti.h.
cupti_include_dir = ''
foreach folder : cuda_include_dirs
  if cupti_include_dir == '' and fs.exists(folder / 'cupti.h')
    cupti_include_dir = folder
  endif
endforeach
if cupti_include_dir == ''
  error('The CUDA Toolkit has no cupti.h. Install CUPTI (cuda-cupti-dev), or leave out the GPU parts with -Dcuda=disabled')
endif
has_range_profiler = fs.exists(cupti_include_dir / 'cupti_range_profiler.h')

cupti_headers = declare_dependency(
  compile_args: '-DCUPTI_HAS_RANGE_PROFILER=@0@'.format(has_range_profiler.to_int()),
  include_directories: ['..', 'c-shim'],
  dependencies: [glib, cuda_headers])

cupti_user = {
  'c_args': '-DCUPTI_DIR="@0@"'.format(cupti_dir),
  'include_directories': sim_include,
  'dependencies': cupti_headers,
  'gnu_symbol_visibility': 'hidden',
  'pic': true,
}
# This one is built with every toolkit, so that it cannot fall behind the headers that it implements.
profilers = static_library('old-cupti', 'old_cupti.c', kwargs: cupti_user)
if has_range_profiler
  profilers = static_library('profilers', 'counters.c', 'instrument.c', kwargs: cupti_user)
endif

counters = declare_dependency(
  link_with: [profilers, static_library('cupti-library', 'cupti_library.c', '../../sim/base/installation.c',
    kwargs: cupti_user)],
  dependencies: [cupti_headers, libdl])

probe_kernels = declare_dependency(sources: ['kernels.c', 'tile_kernels.c'], include_directories: '..')

probe = executable('banksim-probe', 'main.c', 'driver.c', 'replay.c', 'tile_place.c',
  dependencies: [sim, counters, probe_kernels],
  install: true,
  install_dir: gpu_parts_dir)

executable('banksim-sectors', 'sectors.c', 'driver.c', dependencies: [sim, counters])
gpu_parts += probe
