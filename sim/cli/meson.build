cli_sources = files(
  'capture.c',
  'doctor.c',
  'main.c',
  'progress.c',
  'signals.c',
  'trace.c',
  'validate.c',
  'validate_ncu.c',
  'validate_program.c',
  'validate_report.c',
  'validate_time.c',
)
