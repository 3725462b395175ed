cli_sources = files(
  'baseline.c', 'baseline_totals.c', 'capture.c', 'cli.c', 'csv.c', 'doctor.c', 'explain.c',
  'explain_request.c', 'explain_schedule.c', 'fix.c', 'fix_json.c', 'fix_output.c', 'fix_text.c', 'json.c',
  'main.c', 'output.c', 'plot.c', 'plot_kinds.c', 'plot_output.c', 'plot_sweep.c', 'predict.c',
  'report_json.c', 'report_notes.c', 'report_table.c', 'sweep.c', 'table.c', 'terminal.c', 'trace.c',
  'validate.c', 'validate_gpu.c', 'validate_ncu.c', 'validate_probe.c', 'validate_program.c',
  'validate_report.c', 'validate_time.c', 'warnings.c',
)
