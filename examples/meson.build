# Every example checks its own result and is also a test, which is what gets it built by ./dev test.

subdir('job_system')
subdir('coroutine_jobs')
subdir('custom_policies')
subdir('engine_ranks')
subdir('copying_collector')
subdir('find_the_hang')
