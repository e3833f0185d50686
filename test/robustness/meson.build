# As in the conformance suite, ThreadSanitizer is to judge the library's own atomics.
robustness_dep = declare_dependency(compile_args: '-DOBJMON_NO_TSAN_ANNOTATIONS', dependencies: test_dep)

shared_monitors = static_library(
  'shared_monitors',
  'shared_monitors.cpp',
  dependencies: robustness_dep,
  override_options: optimized,
)

properties = executable(
  'properties',
  'properties.cpp',
  objects: library_monitors,
  link_whole: shared_monitors,
  dependencies: robustness_dep,
  override_options: unoptimized,  # the monitors' own code is compiled apart
)
test(
  'random programs agree with a reference monitor',
  properties,
  args: ['1', '100'],
  suite: 'extended',
  timeout: 300,
)

soak = executable(
  'soak',
  'soak.cpp',
  objects: library_monitors,
  link_whole: shared_monitors,
  dependencies: robustness_dep,
)
test('a short soak', soak, args: ['0.03', '1'], suite: 'extended', timeout: 300)

faulty_port = '-DOBJMON_PLATFORM="robustness/faulty_port.hpp"'

faults = executable(
  'faults',
  'faults.cpp',
  cpp_args: faulty_port,
  dependencies: robustness_dep,
)
foreach fault : ['spurious-wakeups', 'delays', 'clock-jumps', 'all', 'no-fence', 'fence-lost']
  test('a faulty port, ' + fault, faults, args: [fault, '1'], suite: 'extended', timeout: 300)
endforeach

# A sanitizer's own memory, threads and limits would be in the way.
if not is_sanitized
  test(
    'limits, pages and clocks',
    executable(
      'capped_limits',  # as 'limits', it would be included in the place of <limits>
      'limits.cpp',
      cpp_args: [faulty_port, '-DOBJMON_LIBC_CALLS'],  # so that the test's own clock is used
      dependencies: doctest_main_dep,
    ),
    suite: 'extended',
    timeout: 300,
  )
endif

test(
  'SQLite and condition_variable_any',
  executable(
    'clients',
    'clients.cpp',
    dependencies: [doctest_main_dep, robustness_dep, dependency('sqlite3', include_type: 'system')],
  ),
  suite: 'extended',
  timeout: 300,
)
