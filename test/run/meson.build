assert('queue::fifo' in run_policies, 'the tests of objmon-run need queue::fifo in run_policies')

run_posix = executable(
  'run_posix',
  ['conditions.cpp', 'mutexes.cpp', 'rwlocks.cpp'],
  dependencies: doctest_main_dep,
  override_options: together + unoptimized,
)
run_test = {'suite': 'extended', 'timeout': 300}
test('pthreads on glibc', run_posix, kwargs: run_test)

run_choices = {
  'default': [],
  'default-order': ['--order'],
  'default-profile': ['--profile'],
  'queue__fifo': ['--policy', 'queue::fifo'],
}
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

run_planted = executable(
  'run_planted',
  'planted.cpp',
  cpp_args: '-g',
  dependencies: test_dep,
  override_options: unoptimized,
)

test(
  'the launcher of objmon-run',
  python,
  args: [
    files('launcher.py'),
    run_launcher,
    run_posix,
    executable('run_static', 'empty.cpp', link_args: '-static'),
    run_planted,
  ],
  env: {'WAY_TO_LIBRARIES': way_to_libraries},
  depends: run_tested_libraries,
  kwargs: run_test,
)
