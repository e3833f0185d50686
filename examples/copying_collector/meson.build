copying_collector = executable('copying_collector', 'main.cpp', dependencies: objmon_dep)
test('copying collector example', copying_collector, timeout: 120)
