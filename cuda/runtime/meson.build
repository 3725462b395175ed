api_names = custom_target('api-names',
  output: 'api_names.h',
  command: [find_program('list-api-names.sh'), cc.cmd_array(), cuda_include_args],
  capture: true)

# It is loaded into programs that were built without a sanitizer. Under the driver's name, it also serves those that
# link the driver.
runtime_library = shared_module('banksim-runtime',
  'connection.c', 'device.c', 'driver.c', 'errors.c', 'graphs.c', 'hints.c', 'launch.c', 'memory.c', 'missing.c',
  'modules.c', 'redirect.c', 'streams.c', api_names,
  include_directories: sim_include,
  dependencies: [cuda_headers, dependency('threads'), libdl],
  link_args: ['-Wl,-soname,libcuda.so.1,-z,initfirst,-z,defs,-Bsymbolic',
    '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map'],
  link_depends: 'exports.map',
  override_options: ['b_sanitize=none'],
  install: true,
  install_dir: gpu_parts_dir)
gpu_parts += runtime_library
