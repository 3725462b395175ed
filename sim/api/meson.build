# Everything is in the static library, whose symbols are hidden; banksim.h makes its own visible.
banksim_library = shared_library('banksim',
  dependencies: sim,
  link_args: '-Wl,--exclude-libs,libstdc++.a',
  version: meson.project_version(),
  soversion: 0,
  install: true)

libbanksim = declare_dependency(link_with: banksim_library, include_directories: include_directories('.'))
meson.override_dependency('banksim', libbanksim)

install_headers('banksim.h')

import('pkgconfig').generate(
  name: 'banksim',
  description: 'The cost of CUDA shared-memory accesses, without a GPU',
  libraries: ['-L${libdir}', '-lbanksim'])
