plot_sources = files(
  'agreement.c',
  'banks.c',
  'chart.c',
  'conflict_shares.c',
  'lanes.c',
  'page/page.c',
  'page/runs.c',
  'page/sources.c',
  'plot_data.c',
  'tile.c',
  'tile_chart.c',
  'timeline.c',
  'times.c',
)
plot_sources += import('gnome').compile_resources('plot_resources', 'resources.xml', c_name: 'plot')[0]
