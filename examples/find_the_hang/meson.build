test(
  'find_the_hang example',
  executable('find_the_hang', 'main.cpp', dependencies: objmon_dep),
  env: {'TSAN_OPTIONS': 'detect_deadlocks=0'},  # it deadlocks on purpose
  timeout: 120,
)
