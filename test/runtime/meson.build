runtime_tests = executable(
  'runtime',
  'contexts.cpp',
  'hotspot_bugs.cpp',
  'safepoints.cpp',
  'services.cpp',
  dependencies: doctest_main_dep,
  override_options: together,
)
test('runtime', runtime_tests, timeout: 180)

test(
  'moves, handshakes and inspection',
  executable(
    'collector_services',
    'handshakes.cpp',
    'inspection.cpp',
    'moves.cpp',
    dependencies: doctest_main_dep,
    override_options: together + unoptimized,  # the soak runs their optimized code
  ),
  timeout: 180,
)

# A JVM cannot load a sanitized agent.
if extended and not is_sanitized
  java = find_program('java', required: false)
  jni_dep = dependency('', required: false)
  if java.found() and add_languages('java', required: false, native: false)
    jni_dep = dependency('jni', required: false, include_type: 'system')
  endif

  if jni_dep.found()
    agent = shared_module('jvmti_agent', 'jvmti_agent.cpp', dependencies: [jni_dep, test_dep])
    foreach seed : ['1', '2', '3']
      # The agent ends the JVM. If it never runs, the missing class fails the test.
      test(
        'raw monitors agree with JVMTI, seed ' + seed,
        java,
        args: ['-agentpath:@0@=@1@'.format(agent.full_path(), seed), 'NoSuchClass'],
        depends: agent,
        suite: 'extended',
        timeout: 120,
      )
    endforeach
  else
    test('raw monitors agree with JVMTI (needs a JDK)', python, args: skip, suite: 'extended')
  endif
endif
