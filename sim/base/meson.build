sim_sources += files(
  'cancel.c',
  'error.c',
  'input.c',
  'installation.c',
  'json_input.c',
  'pool.c',
  'process.c',
  'scratch.c',
  'text.c',
  'tools.c',
  'wording.c',
)
