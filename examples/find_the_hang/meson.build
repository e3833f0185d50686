test(
  'find_the_hang example',
  executable(
    'find_the_hang',
    'main.cpp',
    dependencies: objmon_dep,
    override_options: ['optimization=0'],  # quicker to build
  ),
  env: {'TSAN_OPTIONS': 'detect_deadlocks=0'},  # it deadlocks on purpose
  timeout: 120,
)
