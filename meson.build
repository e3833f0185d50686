project(
  'objmon',
  'cpp',
  version: '0.1.0',
  meson_version: '>=1.0.1',
  default_options: ['cpp_std=c++20', 'buildtype=debugoptimized', 'warning_level=3', 'werror=true'],
)

cpp = meson.get_compiler('cpp')
add_project_arguments(cpp.get_supported_arguments('-Wshadow', '-Wconversion'), language: 'cpp')

boost_dep = dependency('boost', version: '>=1.74', include_type: 'system')
system_deps = [dependency('threads')]
if host_machine.system() == 'windows'
  system_deps += cpp.find_library('synchronization')
endif

objmon_dep = declare_dependency(
  include_directories: include_directories('include'),
  dependencies: [boost_dep, system_deps],
  version: meson.project_version(),
)
meson.override_dependency('objmon', objmon_dep)

subdir('include/packaging')

if get_option('tests')
  subdir('test')
endif
if get_option('examples')
  subdir('examples')
endif
if get_option('benchmarks')
  subdir('benchmarks')
endif
if get_option('run')
  subdir('benchmarks/run')
  if get_option('tests') and get_option('extended_tests')
    subdir('test/run')
  endif
endif
