sim_sources = []
foreach part : ['base', 'model', 'array', 'trace', 'layout', 'sass', 'capture', 'host', 'analysis', 'source', 'timing', 'fix',
    'validate', 'report', 'command', 'api']
  subdir(part)
endforeach

sim_include = include_directories('.')
sim_dependencies = [glib, gio, json_glib, libelf, zstd, xxhash, libarchive, libdw, demangler, libdl, libm,
  dependency('threads')]

sim_library = static_library('sim', sim_sources,
  c_args: '-DGPU_PARTS_DIR="@0@"'.format(get_option('prefix') / gpu_parts_dir),
  dependencies: sim_dependencies,
  gnu_symbol_visibility: 'hidden',
  pic: true)

sim = declare_dependency(link_whole: sim_library, include_directories: sim_include, dependencies: sim_dependencies)

# What the program and the library share beyond that.
commands_library = static_library('commands', report_sources, plot_sources, command_sources,
  include_directories: project_include,
  dependencies: [sim.partial_dependency(compile_args: true, includes: true)],
  gnu_symbol_visibility: 'hidden',
  pic: true)
commands = declare_dependency(link_whole: commands_library, include_directories: project_include,
  dependencies: sim)

banksim_library = shared_library('banksim', api_sources,
  dependencies: commands,
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'api/exports.map',
  link_depends: 'api/exports.map',
  version: meson.project_version(),
  soversion: 0,
  install: true)

libbanksim = declare_dependency(link_with: banksim_library, include_directories: include_directories('api'))
meson.override_dependency('banksim', libbanksim)

install_headers('api/banksim.h')

import('pkgconfig').generate(
  name: 'banksim',
  description: 'The cost of CUDA shared-memory accesses, without a GPU',
  libraries: ['-L${libdir}', '-lbanksim'])
