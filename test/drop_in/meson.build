test(
  'drop-in types',
  executable(
    'drop_in',
    'condition_variables.cpp',
    'mutexes.cpp',
    dependencies: doctest_main_dep,
    override_options: together + unoptimized,
  ),
  timeout: 120,
)
