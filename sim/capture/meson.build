sim_sources += files(
  'chunks.c',
  'derived.c',
  'disassembly.c',
  'gaps.c',
  'index.c',
  'measure.c',
  'prefetch.c',
  'program.c',
  'replay.c',
  'sites.c',
)
