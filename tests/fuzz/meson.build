fuzz_targets = declare_dependency(
  sources: files('targets.c', 'runtime_target.c', 'sass_targets.c', 'edit_target.c', '../fix/edit_fixture.c',
    '../../sim/report/baseline_totals.c'),
  link_args: '-Wl,--wrap=disassembly_text',
  dependencies: [sim, json_glib])

test('fuzz-inputs', executable('test_inputs', 'test_inputs.c', dependencies: [fuzz_targets, support]),
  kwargs: from_root)

# run.sh sets up the build that has this flag.
if '-fsanitize=fuzzer-no-link' in get_option('c_args')
  executable('fuzzer', 'fuzzer.c', dependencies: fuzz_targets, link_args: '-fsanitize=fuzzer')
endif
