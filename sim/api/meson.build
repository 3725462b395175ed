api_sources = files(
  'banksim.c',
  'banksim_fix.c',
  'banksim_report.c',
  'banksim_run.c',
  'banksim_source.c',
)
