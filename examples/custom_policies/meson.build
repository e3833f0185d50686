if get_option('tests') and get_option('extended_tests')
  test(
    'custom policies example',
    executable('custom_policies', 'conformance.cpp', dependencies: conformance_dep),
    suite: 'extended',
    timeout: 120,
  )
endif
