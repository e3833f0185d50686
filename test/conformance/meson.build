boost_test_dep = declare_dependency(
  dependencies: [
    dependency('boost', modules: ['unit_test_framework'], include_type: 'system'),
    test_dep,
  ],
)

# An executable that links this and enrols a monitor type (see enrol.hpp) is a whole test suite.
conformance_dep = declare_dependency(
  link_with: static_library(
    'conformance',
    'main.cpp',
    dependencies: boost_test_dep,
    override_options: unoptimized,  # the monitors' own code is in the files that enrol them
  ),
  # The annotations would order the critical sections even if the library's own atomics did not.
  compile_args: '-DOBJMON_NO_TSAN_ANNOTATIONS',
  dependencies: boost_test_dep,
)

# Their object files, which are dear to compile, also serve ../robustness.
library_monitors = []

shards = 2
foreach shard : range(shards)
  program = executable(
    'conformance_@0@'.format(shard + 1),
    'library_monitors.cpp',
    cpp_args: ['-DSHARD=@0@'.format(shard), '-DSHARDS=@0@'.format(shards)],
    dependencies: conformance_dep,
    # The last shard has the default monitor and the other named ones.
    override_options: shard + 1 == shards ? optimized : [],
  )
  library_monitors += program.extract_objects('library_monitors.cpp')
  test('conformance @0@ of @1@'.format(shard + 1, shards), program, suite: 'extended', timeout: 300)
endforeach

# Its policies crash on purpose, and it has no threads, so a sanitizer would show nothing more.
if not is_sanitized
  test(
    'conformance names broken contracts',
    executable(
      'bad_policies',
      'bad_policies.cpp',
      dependencies: test_dep,
      override_options: unoptimized,
    ),
    suite: 'extended',
    timeout: 300,
  )
endif
