sim_sources += files(
  'block_scheduling.c',
  'code_timing.c',
  'floors.c',
  'global_memory.c',
  'kernel_time.c',
  'schedule.c',
  'sm_queues.c',
  'sm_simulation.c',
  'source_times.c',
  'time_report.c',
)
