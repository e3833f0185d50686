test(
  'code in the docs',
  python,
  args: [files('doc_blocks.py'), cpp.cmd_array()],
  suite: ['compile', 'extended'],
  timeout: 300,
)

test(
  'the header is cheap to include',
  python,
  args: [files('include_cost.py'), meson.project_source_root() / 'include', cpp.cmd_array()],
  suite: 'compile',
  timeout: 120,
)
