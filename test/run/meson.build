run_posix = executable(
  'run_posix',
  ['conditions.cpp', 'mutexes.cpp', 'rwlocks.cpp'],
  dependencies: doctest_main_dep,
  override_options: together + unoptimized,
)
run_test = {'suite': 'extended', 'timeout': 300}
test('pthreads on glibc', run_posix, kwargs: run_test)

run_choices = {'default': [], 'queue__fifo': ['--policy', 'queue::fifo']}
run_tested_libraries = []
foreach name, options : run_choices
  run_tested_libraries += run_libraries[name]
  test(
    'pthreads on objmon-run ' + name,
    run_launcher,
    args: [options, '--', run_posix],
    env: {'EXPECT_OBJMON': '1'},
    depends: run_libraries[name],
    kwargs: run_test,
  )
endforeach

test(
  'the launcher of objmon-run',
  python,
  args: [
    files('launcher.py'),
    run_launcher,
    run_posix,
    executable('run_static', 'empty.cpp', link_args: '-static'),
  ],
  env: {'WAY_TO_LIBRARIES': way_to_libraries},
  depends: run_tested_libraries,
  kwargs: run_test,
)
