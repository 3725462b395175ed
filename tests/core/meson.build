foreach name : ['model', 'formats', 'predict']
  test(name, executable('test_' + name, 'test_@0@.c'.format(name), 'random_requests.c', dependencies: support),
    kwargs: from_root)
endforeach

add_languages('cpp', native: false)
benchmark('replay',
  executable('bench_replay', 'bench_replay.c', 'random_requests.c', 'ordered_map.cpp', dependencies: support),
  kwargs: from_root)
