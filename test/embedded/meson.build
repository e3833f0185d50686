# The other files here are for other processors: see test/cross.
test(
  'priority inheritance and the processor',
  executable(
    'priority_inherit',
    'priority_inherit.cpp',
    'processor.cpp',
    dependencies: doctest_main_dep,
  ),
  timeout: 120,
)

# A sanitizer's own spin locks can hang under SCHED_FIFO.
if get_option('b_sanitize') == 'none'
  test('priority inversion', executable('inversion', 'inversion.cpp', dependencies: test_dep))
endif
