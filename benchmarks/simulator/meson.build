simulator_dep = declare_dependency(
  include_directories: include_directories('..'),
  compile_args: '-DNDEBUG',
  dependencies: objmon_dep,
)

simulator = executable(
  'bench_simulator',
  'contestants.cpp',
  'machine.cpp',
  'main.cpp',
  cpp_args: [
    '-DOBJMON_ATOMICS="simulator/seams/atomics.hpp"',
    '-DOBJMON_PLATFORM="simulator/seams/port.hpp"',
    '-DOBJMON_PROCESSOR="simulator/seams/processor.hpp"',
  ],
  dependencies: [simulator_dep, dependency('boost', modules: ['context'], include_type: 'system')],
  build_by_default: false,
)

executable('bench_costs', 'measure_costs.cpp', dependencies: simulator_dep, build_by_default: false)

# It runs in virtual time, so nothing in it depends on the machine's speed or load.
test(
  'the simulator shows the known shapes',
  find_program('python3'),
  args: ['-B', files('test_simulator.py'), simulator],
  suite: 'extended',
  timeout: 300,
)
