test(
  'code in the docs',
  python,
  args: [files('doc_blocks.py'), cpp.cmd_array()],
  suite: ['compile', 'extended'],
  timeout: 300,
)
