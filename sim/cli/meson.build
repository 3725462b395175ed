cli_sources = files(
  'capture.c',
  'doctor.c',
  'main.c',
  'program_signals.c',
  'progress.c',
  'trace.c',
  'validate.c',
  'validate_ncu.c',
  'validate_program.c',
  'validate_report.c',
  'validate_time.c',
)
