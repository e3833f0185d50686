test(
  'observers, counters and dumps',
  executable(
    'diagnostics',
    'dumps.cpp',
    'events.cpp',
    'shared_dumps.cpp',
    'shared_events.cpp',
    dependencies: doctest_main_dep,
    override_options: together + unoptimized,
  ),
  # The dumps are of threads that take locks in the wrong order.
  env: {'TSAN_OPTIONS': 'detect_deadlocks=0'},
  timeout: 180,
)

# Call sites are found in different ways with and without optimization. Each build has one of them.
if extended and get_option('b_sanitize') in ['none', 'thread']
  # DWARF 4, in which every addr2line finds what clang has inlined.
  with_lines = ['-gdwarf-4', '-g1']
  profile_library = shared_library(
    'profile_library',
    'profile_library.cpp',
    cpp_args: with_lines,
    dependencies: test_dep,
  )
  test(
    'profile',
    executable(
      'profile',
      'profile.cpp',
      cpp_args: with_lines + '-DKEEP_OBJMON_INLINE',
      link_with: profile_library,
      dependencies: doctest_main_dep,
      override_options: is_sanitized ? unoptimized : [],
    ),
    suite: 'extended',
    timeout: 180,
  )
endif

if get_option('b_sanitize') == 'thread'
  test(
    'monitors are mutexes to ThreadSanitizer',
    executable(
      'sanitizer',
      'sanitizer.cpp',
      dependencies: doctest_main_dep,
      override_options: unoptimized,
    ),
    env: {'TSAN_OPTIONS': 'halt_on_error=0'},
    timeout: 120,
  )
endif

# ./dev installs Tracy's client here when it can.
tracy_prefix = meson.project_source_root() / 'build' / 'tracy'
# ThreadSanitizer cannot follow a client that it did not compile.
wants_tracy = extended and get_option('b_sanitize') != 'thread'
if wants_tracy and not import('fs').is_dir(tracy_prefix / 'include' / 'tracy')
  test('Tracy (needs micromamba, to install its client)', python, args: skip, suite: 'extended')
elif wants_tracy
  tracy_client = cpp.find_library('TracyClient', dirs: tracy_prefix / 'lib')
  test(
    'Tracy',
    executable(
      'tracy',
      'tracy.cpp',
      cpp_args: ['-DTRACY_ENABLE', '-isystem' + tracy_prefix / 'include' / 'tracy'],
      dependencies: [doctest_main_dep, tracy_client],
      override_options: unoptimized,
      export_dynamic: true,
    ),
    env: [
      'TRACY_ONLY_LOCALHOST=1',
      'TRACY_ONLY_IPV4=1',
      'TRACY_NO_SYS_TRACE=1',
      'TRACY_NO_INVARIANT_CHECK=1',
    ],
    suite: 'extended',
    timeout: 120,
  )
endif

# Sanitizers change the code, and do not get along with debuggers.
if extended and not is_sanitized
  subject = executable(
    'subject',
    'subject.cpp',
    cpp_args: '-g2',
    dependencies: test_dep,
    override_options: unoptimized,
  )
  has_gdb = find_program('gdb', required: false).found()
  foreach part, can_run : {'Trace': true, 'Probes': has_gdb, 'Debuggers': has_gdb}
    if can_run
      arguments = [files('tools.py'), subject, part]
      test(part.to_lower(), python, args: arguments, suite: 'extended', timeout: 300)
    else
      test(part.to_lower() + ' (needs gdb)', python, args: skip, suite: 'extended')
    endif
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
  test(
    'no observer, no extra instruction',
    python,
    args: [files('same_code.py'), same_code],
    suite: 'extended',
  )
endif
