# What pip puts into the wheel: everything here, by its tag. A wheel's data folder is the environment's prefix.
prefix_in_wheel = get_option('datadir')

install_subdir('banksim',
  exclude_directories: ['__pycache__', 'triton/__pycache__'],
  install_dir: python.get_install_dir(pure: true),
  install_tag: 'wheel')

install_data('../sim/api/banksim.h', '../cuda/banksim_trace.cuh',
  install_dir: prefix_in_wheel / 'include',
  install_tag: 'wheel')

# The system's libarchive brings libxml2 and 30 MB of ICU, so the part that we call is linked anew where that is possible.
archive_for_wheel = 'libarchive.so.13'
static_archive = cc.find_library('archive', static: true, required: false)
if static_archive.found()
  archive_for_wheel = shared_module('archive', '../packaging/small_libarchive.c',
    name_suffix: 'so.13',
    include_directories: sim_include,
    dependencies: [libarchive, static_archive, zstd, dependency('liblzma'), dependency('zlib')],
    link_args: '-Wl,-Bsymbolic,-z,defs')
endif

custom_target('bundle',
  output: ['banksim', 'libexec'],
  command: [python, files('../packaging/bundle.py'), '@OUTDIR@', '--program', banksim, '--library', banksim_library,
    '--parts', gpu_parts, '--on-demand', 'libdw.so.1', archive_for_wheel],
  install: true,
  install_dir: [get_option('bindir'), prefix_in_wheel],
  install_tag: ['wheel', 'wheel'])
