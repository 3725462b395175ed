if cc.has_header('sanitizer.h', dependencies: cuda_headers)
  capture_includes = [sim_include, include_directories('..')]
  patch_includes = ['-I', meson.project_source_root() / 'sim']
  foreach argument : cuda_include_args
    patch_includes += ['-isystem', argument.replace('-isystem', '')]
  endforeach

  capture_patches = custom_target('capture-patches',
    input: 'patches.cu',
    output: 'banksim-patches.fatbin',
    depend_files: files('gpu_buffer.h', '../../sim/capture/log_format.h'),
    command: [nvcc_command, patch_includes, '--fatbin', '--compile-as-tools-patch', all_major_from_sm_70,
      '@INPUT@', '-o', '@OUTPUT@'],
    build_by_default: true,
    install: true,
    install_dir: gpu_parts_dir)

  injected = {'gnu_symbol_visibility': 'hidden', 'install': true, 'install_dir': gpu_parts_dir}

  capture_library = shared_module('banksim-capture',
    'inject.c', 'log.c', 'modules.c', 'parameters.c', 'patch_points.c', 'recorder.c', 'sanitizer_api.c',
    'selection.c', '../../sim/sass/binary/attributes.c', '../../sim/sass/binary/elf_image.c',
    include_directories: capture_includes,
    dependencies: [cuda_headers, libelf, dependency('threads'), cc.find_library('dl'), cc.find_library('stdc++')],
    kwargs: injected)

  measure_library = shared_module('banksim-measure', 'measure.c', 'log.c', 'selection.c',
    include_directories: capture_includes,
    dependencies: [counters, dependency('threads'), cc.find_library('stdc++')],
    kwargs: injected)

  gpu_parts += [capture_patches, capture_library, measure_library]
endif
