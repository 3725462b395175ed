plot_support = declare_dependency(
  link_whole: static_library('plot_support', 'plotted.c', 'browser.c',
    dependencies: support.partial_dependency(compile_args: true, includes: true)),
  dependencies: [support, commands])

foreach name : ['pictures', 'labels', 'page']
  test('plots-' + name, executable('test_' + name, 'test_' + name + '.c', dependencies: plot_support),
    kwargs: from_root)
endforeach

benchmark('plot', executable('bench_plot', 'bench_plot.c', dependencies: plot_support), kwargs: from_root)
