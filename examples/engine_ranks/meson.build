engine = executable(
  'engine_ranks',
  'assets.cpp',
  'audio.cpp',
  'main.cpp',
  'world.cpp',
  cpp_args: ['-DOBJMON_CHECK_RANKS'] + cpp.get_supported_arguments('-Wthread-safety'),
  dependencies: objmon_dep,
)
test('engine ranks example', engine, timeout: 120)
