behaviour = executable(
  'behaviour',
  'adaptive_spin.cpp',
  'broadcast.cpp',
  'header.cpp',
  'locking.cpp',
  'policies.cpp',
  'policy_state.cpp',
  'process.cpp',
  'queues.cpp',
  'remade.cpp',
  'stalled.cpp',
  'time.cpp',
  'waiting.cpp',
  cpp_args: '-DWAKE_ORDER_JAVA="@0@"'.format(meson.current_source_dir() / 'WakeOrder.java'),
  dependencies: doctest_main_dep,
  override_options: together,
)
test('behaviour', behaviour, timeout: 300)

test(
  'small limits',
  executable(
    'small_limits',
    'small_limits.cpp',
    cpp_args: ['-DOBJMON_PLATFORM="behaviour/small_port.hpp"', '-DOBJMON_NO_TSAN_ANNOTATIONS'],
    dependencies: doctest_main_dep,
  ),
  timeout: 300,
)

# The sanitizers have a malloc of their own, and nothing to say about Java.
if not is_sanitized
  test(
    'inside malloc',
    executable(
      'inside_malloc',
      'inside_malloc.cpp',
      dependencies: test_dep,
      override_options: ['cpp_eh=none', 'cpp_rtti=false'],
    ),
    timeout: 120,
  )
  if extended and find_program('javac', required: false).found()
    test(
      'wake order beside the JDK',
      behaviour,
      args: ['--no-skip', '--test-case=*installed JDK'],
      suite: 'extended',
      timeout: 120,
    )
  elif extended
    test('wake order beside the JDK (needs a JDK)', python, args: skip, suite: 'extended')
  endif
endif
