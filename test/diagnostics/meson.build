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

# ./dev installs Tracy's client here when it can.
tracy_prefix = meson.project_source_root() / 'build' / 'tracy'
tracy_client = cpp.find_library('TracyClient', dirs: tracy_prefix / 'lib', required: false)
if not tracy_client.found()
  test('Tracy (no client in build/tracy: ./dev needs micromamba)', python, args: ['-c', 'exit(77)'])
elif get_option('b_sanitize') != 'thread'  # which cannot follow a client that it did not compile
  test(
    'Tracy',
    executable(
      'tracy',
      'tracy.cpp',
      cpp_args: ['-DTRACY_ENABLE', '-isystem' + tracy_prefix / 'include' / 'tracy'],
      dependencies: [doctest_main_dep, tracy_client],
      override_options: ['optimization=0'],
      export_dynamic: true,
    ),
    env: [
      'TRACY_ONLY_LOCALHOST=1',
      'TRACY_ONLY_IPV4=1',
      'TRACY_NO_SYS_TRACE=1',
      'TRACY_NO_INVARIANT_CHECK=1',
    ],
    timeout: 120,
  )
endif

# Sanitizers change the code, and do not get along with debuggers.
if get_option('b_sanitize') == 'none'
  subject = executable(
    'subject',
    'subject.cpp',
    cpp_args: '-g2',
    dependencies: test_dep,
    override_options: ['optimization=0'],
  )
  foreach part : ['Trace', 'Probes', 'Debuggers']
    test(part.to_lower(), python, args: [files('tools.py'), subject, part], timeout: 300)
  endforeach

  same_code = static_library(
    'same_code',
    'same_code.cpp',
    # Or equal functions become jumps, and their padding depends on how far their callees are.
    cpp_args: cpp.get_supported_arguments('-fno-ipa-icf', '-fno-align-jumps'),
    dependencies: test_dep,
    override_options: ['optimization=2', 'b_ndebug=true'],
    pic: false,
  )
  test('no observer, no extra instruction', python, args: [files('same_code.py'), same_code])
endif
