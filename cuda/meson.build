nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', get_option('toolkit_dir') / 'bin/nvcc',
  required: get_option('cuda'))

if nvcc.found()
  cuda_prefixes = [fs.parent(fs.parent(nvcc.full_path()))]
  if get_option('toolkit_dir') != ''
    cuda_prefixes += get_option('toolkit_dir')
  endif

  # NVIDIA's installer, Debian and conda-forge each lay the toolkit out differently.
  cuda_library_dirs = []
  cuda_include_args = []
  foreach prefix : cuda_prefixes
    foreach part : ['.', 'targets' / host_machine.cpu_family() + '-linux', 'extras/CUPTI', 'compute-sanitizer']
      foreach folder : ['lib64', 'lib', 'lib64/stubs', 'lib/stubs', '.']
        if fs.is_dir(prefix / part / folder)
          cuda_library_dirs += prefix / part / folder
        endif
      endforeach
      if fs.is_dir(prefix / part / 'include') and prefix != '/usr'
        cuda_include_args += '-isystem' + prefix / part / 'include'
      endif
    endforeach
  endforeach
  cuda_headers = declare_dependency(compile_args: cuda_include_args)

  nvcc_command = [nvcc, '-std=c++17', '-I', meson.current_source_dir()]
  if get_option('werror')
    nvcc_command += ['-Werror', 'all-warnings']
  endif

  subdir('probe')
  subdir('capture')
  subdir('examples')
  subdir('timing')
endif
