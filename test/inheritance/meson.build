test(
  'priority inheritance and the processor',
  executable(
    'priority_inherit',
    'priority_inherit.cpp',
    '../ports/processor.cpp',
    dependencies: doctest_main_dep,
    override_options: together,
  ),
  timeout: 120,
)

# A sanitizer's own spin locks can hang under SCHED_FIFO.
if not is_sanitized
  test('priority inversion', executable('inversion', 'inversion.cpp', dependencies: test_dep))
endif
