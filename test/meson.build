# A test's suite decides where ./dev runs it:
#   model      only in the optimized g++ build, by ./dev check
#   compile    once per compiler, not once per sanitizer
#   any other  in every build

# The library, and this directory on the include path for "support/x.hpp".
test_dep = declare_dependency(include_directories: include_directories('.'), dependencies: objmon_dep)

# Not dependency(): Debian's doctest has no pkg-config file, so that would need CMake.
cpp.has_header('doctest/doctest.h', required: true)
doctest_main_dep = declare_dependency(
  link_with: static_library(
    'doctest_main',
    'doctest_main.cpp',
    override_options: ['optimization=0'],  # builds several times faster
  ),
  dependencies: test_dep,
)

boost_test_dep = declare_dependency(
  dependencies: [
    dependency('boost', modules: ['unit_test_framework'], include_type: 'system'),
    test_dep,
  ],
)

python = find_program('python3')

subdir('lint')
subdir('behaviour')
subdir('conformance')
subdir('ranks')
subdir('compile_fail')
subdir('runtime')
subdir('model')
subdir('ports')
subdir('hosted')
subdir('fork')
subdir('embedded')
subdir('diagnostics')
subdir('trust')
