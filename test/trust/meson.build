# As in the conformance suite, ThreadSanitizer is to judge the library's own atomics.
trust_dep = declare_dependency(compile_args: '-DOBJMON_NO_TSAN_ANNOTATIONS', dependencies: test_dep)

properties = executable(
  'properties',
  'properties.cpp',
  objects: library_monitors,
  dependencies: trust_dep,
  override_options: ['optimization=0'],  # the monitors' own code is in library_monitors
)
test('random programs agree with a reference monitor', properties, args: ['1', '100'], timeout: 300)

soak = executable('soak', 'soak.cpp', objects: library_monitors, dependencies: trust_dep)
test('a short soak', soak, args: ['0.02', '1'], timeout: 300)
