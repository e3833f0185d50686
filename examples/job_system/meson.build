job_system = executable('job_system', 'main.cpp', 'states.cpp', dependencies: objmon_dep)
test('job system example', job_system, args: ['5'], timeout: 120)
