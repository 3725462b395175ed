sim_sources += files(
  'answers.c',
  'build.c',
  'copies.c',
  'functions.c',
  'launches.c',
  'modules.c',
  'outputs.c',
  'pricing.c',
  'repeats.c',
  'replay.c',
  'results.c',
  'run.c',
)
