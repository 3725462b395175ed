sim_sources = files(run_command('find', 'model', 'trace', 'layout', 'sass', 'analysis', 'api',
  '-name', '*.c', check: true).stdout().split())

sim_include = include_directories('.')
sim_dependencies = [glib, gio, zstd, xxhash, libarchive, demangler, libdl, libm, dependency('threads')]

sim_library = static_library('sim', sim_sources,
  c_args: '-DGPU_PARTS_DIR="@0@"'.format(get_option('prefix') / gpu_parts_dir),
  dependencies: sim_dependencies,
  gnu_symbol_visibility: 'hidden',
  pic: true)

sim = declare_dependency(link_whole: sim_library, include_directories: sim_include, dependencies: sim_dependencies)
