coroutine_jobs = executable('coroutine_jobs', 'main.cpp', dependencies: objmon_dep)
test('coroutine jobs example', coroutine_jobs, timeout: 120)
