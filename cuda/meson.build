toolkit_dir = get_option('toolkit_dir')
nvcc_places = ['nvcc', '/usr/local/cuda/bin/nvcc', toolkit_dir / 'bin/nvcc']

# A wheel's parts are built with the toolkit that pip fetched, since they will run with the CUDA 13 of its extras.
if get_option('wheel') and toolkit_dir == ''
  toolkit_dir = run_command(python, '-c', 'import nvidia.cu13 as toolkit; print(toolkit.__path__[0], end="")',
    check: false).stdout()
  nvcc_places = (toolkit_dir != '' ? [toolkit_dir / 'bin/nvcc'] : []) + nvcc_places
endif
nvcc = find_program(nvcc_places, required: get_option('cuda'))

# Distributions ship old toolkits, which must not stop the rest from building.
if nvcc.found()
  cuda_release = run_command(nvcc, '--version', check: true).stdout().split('release ')[-1].split(',')[0]
  if cuda_release.version_compare('< 12.1')
    too_old = 'capture, validate and --run need CUDA 12.1, and @0@ is of @1@'.format(nvcc.full_path(), cuda_release)
    get_option('cuda').require(false, error_message: too_old)
    warning(too_old)
    nvcc = find_program('', required: false)
  endif
endif

gpu_parts = []
if nvcc.found()
  cuda_prefixes = [fs.parent(fs.parent(nvcc.full_path()))]
  if toolkit_dir != ''
    cuda_prefixes += toolkit_dir
  endif

  # NVIDIA's installer, Debian and conda-forge each lay the toolkit out differently.
  cuda_library_dirs = []
  cuda_include_dirs = []
  cuda_include_args = []
  foreach prefix : cuda_prefixes
    foreach part : ['.', 'targets' / host_machine.cpu_family() + '-linux', 'extras/CUPTI', 'compute-sanitizer']
      foreach folder : ['lib64', 'lib', 'lib64/stubs', 'lib/stubs', '.']
        if fs.is_dir(prefix / part / folder)
          cuda_library_dirs += prefix / part / folder
        endif
      endforeach
      if fs.is_dir(prefix / part / 'include')
        cuda_include_dirs += prefix / part / 'include'
        cuda_include_args += prefix == '/usr' ? [] : '-isystem' + prefix / part / 'include'
      endif
    endforeach
  endforeach
  cuda_headers = declare_dependency(compile_args: cuda_include_args)

  nvcc_command = [get_option('nvcc_launcher'), nvcc, '-std=c++17', '-I', meson.current_source_dir()]
  if get_option('werror')
    nvcc_command += ['-Werror', 'all-warnings']
  endif

  # Like -arch=all-major, but from sm_70, the first whose threads can wait for each other.
  known_gpus = run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
  all_major_from_sm_70 = []
  foreach sm : ['sm_70' in known_gpus ? 70 : 75, 80, 90, 100, 110, 120]
    if 'sm_@0@'.format(sm) in known_gpus
      all_major_from_sm_70 += '-gencode=arch=compute_@0@,code=sm_@0@'.format(sm)
      newest_sm = sm
    endif
  endforeach
  all_major_from_sm_70 += '-gencode=arch=compute_@0@,code=compute_@0@'.format(newest_sm)

  subdir('probe')
  subdir('capture')
  if host_machine.cpu_family() == 'x86_64'
    subdir('runtime')
  endif
  if not get_option('tests').disabled()
    subdir('examples')
    subdir('timing')
    subdir('scored')
  endif
endif
