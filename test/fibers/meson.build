test(
  'context storage',
  executable(
    'context_storage',
    'context_storage.cpp',
    cpp_args: '-DOBJMON_NO_TSAN_ANNOTATIONS',
    dependencies: doctest_main_dep,
  ),
  timeout: 120,
)

# The sanitizers cannot follow the switches of stacks in Boost's compiled libraries.
if extended and not is_sanitized
  test(
    'Boost.Fiber',
    executable(
      'fibers',
      'fibers.cpp',
      cpp_args: '-flto',
      link_args: ['-flto=auto', '-O2'],
      dependencies: [
        doctest_main_dep,
        dependency('boost', modules: ['fiber', 'context'], include_type: 'system'),
      ],
    ),
    suite: 'extended',
    timeout: 300,
  )
endif
