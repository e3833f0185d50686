# What `meson install` gives: the headers, objmon.pc, and the CMake package.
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

package = configuration_data({
  'version': meson.project_version(),
  # An absolute includedir replaces what comes before it.
  'include_directory': '${CMAKE_CURRENT_LIST_DIR}' / '/'.join(way_to_prefix) / get_option('includedir'),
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
