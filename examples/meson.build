# Every example checks its own result and is also a test, which is what gets it built by ./dev test.

subdir('job_system')
