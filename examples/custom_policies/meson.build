if get_option('tests')
  test(
    'custom policies example',
    executable('custom_policies', 'conformance.cpp', dependencies: conformance_dep),
    timeout: 120,
  )
endif
