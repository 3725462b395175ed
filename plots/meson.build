plot_sources = files(run_command('find', '.', '-name', '*.c', check: true).stdout().split())
plot_sources += import('gnome').compile_resources('plot_resources', 'resources.xml', c_name: 'plot')[0]
