plot_sources = files(
  'agreement.c', 'banks.c', 'blame.c', 'chart.c', 'lanes.c', 'survey.c', 'tile.c', 'tile_chart.c', 'times.c',
  'page/page.c', 'page/runs.c', 'page/sources.c')
plot_sources += import('gnome').compile_resources('plot_resources', 'resources.xml', c_name: 'plot')[0]
