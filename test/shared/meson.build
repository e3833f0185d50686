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
