# Building the cases without their mistakes shows that every twin compiles.
twins = static_library(
  'twins',
  'lockers.cpp',
  'policies.cpp',
  cpp_args: cpp.get_supported_arguments('-Wthread-safety'),
  dependencies: test_dep,
  override_options: unoptimized + ['b_ndebug=false'],
  build_by_default: false,
)

test(
  'mistakes are refused with the right message',
  python,
  args: [files('refusals.py'), cpp.get_id(), cpp.cmd_array()],
  env: {'PYTHONPATH': meson.current_source_dir() / '..' / 'lint'},
  depends: twins,
  suite: 'compile',
  timeout: 300,
)
