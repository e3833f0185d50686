# What `meson install` gives: the headers, objmon.pc, the CMake package and the conformance suite.
install_subdir(meson.project_source_root() / 'include/objmon', install_dir: get_option('includedir'))

import('pkgconfig').generate(
  name: 'objmon',
  description: 'Object monitors with biased, thin and inflated locking',
  libraries: system_deps,
  install_dir: get_option('datadir') / 'pkgconfig',
)

cmake_directory = get_option('datadir') / 'cmake/objmon'
way_to_prefix = []
foreach _ : cmake_directory.split('/')
  way_to_prefix += '..'
endforeach

suite_directory = get_option('datadir') / 'objmon'

package = configuration_data({
  'version': meson.project_version(),
  # An absolute includedir replaces what comes before it.
  'include_directory': '${CMAKE_CURRENT_LIST_DIR}' / '/'.join(way_to_prefix) / get_option('includedir'),
  'suite_directory': '${CMAKE_CURRENT_LIST_DIR}/../../objmon',
})
foreach file : ['objmonConfig.cmake', 'objmonConfigVersion.cmake']
  configure_file(
    input: file + '.in',
    output: file,
    format: 'cmake@',
    configuration: package,
    install_dir: cmake_directory,
  )
endforeach
install_data('objmonTarget.cmake', install_dir: cmake_directory)

# The conformance suite, as source: a user's policies are compiled into it. See
# docs/custom-policies.md.
suite_files = {
  'conformance': [
    'bias_contract.hpp',
    'contracts.hpp',
    'enrol.hpp',
    'examiner.hpp',
    'hooks.hpp',
    'locking.hpp',
    'main.cpp',
    'queue_contract.hpp',
    'trial.hpp',
    'waiting.hpp',
  ],
  'support': ['any_monitor.hpp', 'child.hpp', 'failures.hpp', 'spins.hpp', 'states.hpp', 'threads.hpp'],
}
foreach folder, names : suite_files
  foreach name : names
    install_data(
      meson.project_source_root() / 'test' / folder / name,
      install_dir: suite_directory / folder,
    )
  endforeach
endforeach

import('pkgconfig').generate(
  name: 'objmon-conformance',
  description: 'The tests that a policy for objmon has to pass',
  requires: 'objmon',
  libraries: '-lboost_unit_test_framework',
  extra_cflags: ['-I${suitedir}', '-DBOOST_TEST_DYN_LINK', '-DOBJMON_NO_TSAN_ANNOTATIONS'],
  variables: ['suitedir=' + '${prefix}' / suite_directory, 'main=${suitedir}/conformance/main.cpp'],
  install_dir: get_option('datadir') / 'pkgconfig',
)
