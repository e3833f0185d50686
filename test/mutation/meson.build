# The mutants themselves are too slow for a test: see run.py.
test('mutation rules match the headers', python, args: [files('run.py'), '--dry-run'])
test('partners of memory orders', python, args: files('sites.py'))
