plot_support = declare_dependency(
  link_with: static_library('plot_support', 'plotted.c', 'browser.c', dependencies: support),
  dependencies: support)

foreach name : ['pictures', 'labels', 'page']
  test('plot ' + name, executable('test_' + name, 'test_' + name + '.c', dependencies: plot_support),
    kwargs: from_root)
endforeach

benchmark('plot', executable('bench_plot', 'bench_plot.c', dependencies: plot_support), kwargs: from_root)
