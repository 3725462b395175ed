project('banksim', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
fs = import('fs')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DBANKSIM_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow', '-Wmissing-prototypes', '-Wstrict-prototypes', '-Wno-missing-field-initializers',
  language: 'c')

# RHEL 9 has GLib 2.68. The macros make any newer call a warning, whichever version is installed.
add_project_arguments('-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68', '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_68',
  language: 'c')
glib = dependency('glib-2.0', version: '>= 2.68', include_type: 'system')
gio = dependency('gio-2.0', include_type: 'system')
json_glib = dependency('json-glib-1.0', include_type: 'system')
libelf = dependency('libelf')
zstd = dependency('libzstd')
xxhash = dependency('libxxhash', version: '>= 0.8').partial_dependency(compile_args: true, includes: true)
# Linking these three as shared libraries would double the start-up time. libarchive and libdw are loaded on
# demand, and only the demangler is taken from the C++ library.
libarchive = dependency('libarchive').partial_dependency(compile_args: true, includes: true)
libdw = dependency('libdw').partial_dependency(compile_args: true, includes: true)
demangler = cc.find_library('stdc++', static: true)
libdl = cc.find_library('dl', required: false)
libm = cc.find_library('m')

# Where `meson install` puts the GPU parts.
gpu_parts_dir = get_option('libexecdir') / 'banksim'

if get_option('wheel')
  python = import('python').find_installation()
endif

project_include = include_directories('.')

subdir('plots')
subdir('sim')
subdir('sim/cli')
subdir('cuda')

banksim = executable('banksim', cli_sources, dependencies: commands, install: true)

subdir('packaging')
if get_option('wheel')
  subdir('python')
endif

cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
  subdir('tests')
endif
