test(
  'shared mode and conditional sections',
  executable(
    'shared',
    'modes.cpp',
    'citizen.cpp',
    'conditional.cpp',
    dependencies: doctest_main_dep,
    override_options: together,
  ),
  env: wrong_orders,
  timeout: 300,
)

test(
  'shared mode by its atomics alone',
  executable(
    'shared_unannotated',
    'unannotated.cpp',
    cpp_args: '-DOBJMON_NO_TSAN_ANNOTATIONS',
    dependencies: doctest_main_dep,
    override_options: unoptimized,
  ),
  suite: 'extended',
)
