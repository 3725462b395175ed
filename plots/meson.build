plot_sources = []
