test(
  'observers, counters and dumps',
  executable(
    'diagnostics',
    'dumps.cpp',
    'events.cpp',
    dependencies: doctest_main_dep,
    override_options: ['optimization=0'],  # builds several times faster
  ),
  # The dumps are of threads that take locks in the wrong order.
  env: {'TSAN_OPTIONS': 'detect_deadlocks=0'},
  timeout: 180,
)

if get_option('b_sanitize') == 'thread'
  test(
    'monitors are mutexes to ThreadSanitizer',
    executable(
      'sanitizer',
      'sanitizer.cpp',
      dependencies: doctest_main_dep,
      override_options: ['optimization=0'],
    ),
    env: {'TSAN_OPTIONS': 'halt_on_error=0'},
    timeout: 120,
  )
endif
