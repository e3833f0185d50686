# objmon-run: a launcher, and a library to preload for each policy and report. See docs/run.md.
assert(host_machine.system() == 'linux', 'objmon-run needs Linux')
assert(get_option('b_sanitize') == 'none', 'objmon-run and a sanitizer replace the same functions')

run_policies = ['default'] + get_option('run_policies')
own_policies = []  # Those of ./dev bench --program.
foreach policy : get_option('lab_policies')
  own_policies += policy in run_policies ? [] : policy
endforeach
run_policies += own_policies
run_directory = get_option('libdir') / 'objmon'

run_reports = {'': [], '-order': '-DOBJMON_RUN_ORDER', '-profile': '-DOBJMON_PROFILE'}

run_gcc_arguments = cpp.get_supported_arguments(
  '-Wno-clobbered',  # Any pthread_cleanup_push sets it off.
  '-fno-partial-inlining',  # A part that is split off has the wrong return address.
)

# The program may have other versions of these libraries, and its unwinder may lock a mutex.
own_runtime = ['-static-libgcc', '-static-libstdc++']
run_exports = meson.current_source_dir() / 'exports.map'

run_libraries = {}
foreach policy : run_policies
  header = policy in own_policies ? get_option('lab_header') : ''
  foreach report, definitions : run_reports
    name = policy.underscorify() + report
    library = shared_module(
      'objmon-run-' + name,
      'preload.cpp',
      name_prefix: '',
      cpp_args: [
        definitions,
        header == '' ? [] : ['-include', header, '-Wno-error'],
        '-DOBJMON_RUN_POLICIES=' + (policy == 'default' ? '' : policy),
        '-DOBJMON_PLATFORM="port.hpp"',
        ['-DNDEBUG', '-fno-plt', '-ftls-model=initial-exec'],
        '-fno-strict-aliasing',  # Monitors lie over the C library's types.
        '-fasynchronous-unwind-tables',  # For cancellation.
        run_gcc_arguments,
      ],
      link_args: [own_runtime, '-Wl,-z,now,-z,defs', '-Wl,--version-script=' + run_exports],
      link_depends: 'exports.map',
      gnu_symbol_visibility: 'hidden',
      override_options: ['cpp_eh=none', 'cpp_rtti=false'],
      dependencies: objmon_dep,
      install: true,
      install_dir: run_directory,
    )
    run_libraries += {name: library}
  endforeach
endforeach

# Relative, so that an installed tree can be moved.
way_to_libraries = run_command(
  ['realpath', '--canonicalize-missing', '--no-symlinks'],
  ['--relative-to', get_option('prefix') / get_option('bindir')],
  get_option('prefix') / run_directory,
  check: true,
).stdout().strip()

run_launcher = executable(
  'objmon-run',
  'launcher.cpp',
  cpp_args: [
    '-DOBJMON_RUN_POLICY_NAMES="@0@"'.format(';'.join(run_policies)),
    '-DOBJMON_RUN_LIBRARIES="@0@"'.format(way_to_libraries),
  ],
  link_args: own_runtime,
  override_options: 'optimization=0',
  install: true,
)
