# A test's suites decide where ./dev runs it. With none, it runs in every build.
#   extended   not by a plain ./dev test: it is slow to build, or needs more than Boost's headers
#              and doctest. Look for what it needs only `if extended`.
#   model      only in the optimized g++ build, by ./dev check
#   compile    once per compiler, not once per sanitizer
#
# A test that cannot run exits with 77, as `test(NAME, python, args: skip)` does. For one case of
# several, see doctest_main.cpp.

extended = get_option('extended_tests')
is_sanitized = get_option('b_sanitize') != 'none'

python = find_program('python3')
skip = ['-c', 'exit(77)']

# These three are for override_options.
#
# Each source would compile the library's core again, so the sources of a program are compiled
# together, four at a time. Their anonymous namespaces must not define the same name.
together = ['unity=on', 'unity_size=4']
# For code whose optimized form shows nothing more.
unoptimized = ['optimization=0']
# The sanitized builds are unoptimized. This has one of them run clang's optimized code.
optimized = get_option('b_sanitize') == 'thread' ? ['optimization=1'] : []

add_project_arguments(
  ['-include', meson.current_source_dir() / 'support' / 'no_forced_inlining.hpp'],
  is_sanitized ? [] : ['-DKEEP_OBJMON_INLINE'],
  language: 'cpp',
)

# The library, and this directory on the include path for "support/x.hpp".
test_dep = declare_dependency(
  include_directories: include_directories('.'),
  compile_args: '-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS',  # fast to compile
  dependencies: objmon_dep,
)

# Not dependency(): Debian's doctest has no pkg-config file, so that would need CMake.
cpp.has_header('doctest/doctest.h', required: true)
doctest_main_dep = declare_dependency(
  link_with: static_library(
    'doctest_main',
    'doctest_main.cpp',
    dependencies: test_dep,
    override_options: unoptimized,
  ),
  dependencies: test_dep,
)

subdir('lint')
subdir('behaviour')
subdir('ranks')
subdir('shared')
subdir('drop_in')
subdir('compile_fail')
subdir('runtime')
subdir('fibers')
subdir('coroutines')
subdir('ports')
subdir('modules')
subdir('fork')
subdir('inheritance')
subdir('diagnostics')
subdir('mutation')

if extended
  subdir('conformance')
  subdir('robustness')
  subdir('model')
endif
