# The contestants of ./dev bench --policy. Each is the arguments of a basic_object_monitor, written
# as from inside namespace objmon. For your own, see ./dev bench --policy-header.
policies = [
  'spin::none',
  'spin::fixed<100>',
  'spin::backoff<100, 10000>',
  'spin::hotspot',
  'queue::fifo',
  'queue::lifo',
  'queue::priority',
  'queue::priority_inherit',
  'queue::hotspot<0, 2>',
  'queue::numa<>',
  'bias::none',
  'bias::earned<64>',
  'bias::eager<struct any_class>',
  'inflate::on_contention',
  'inflate::always',
  'inflate::never',
  'recursion::forbidden, waiting::forbidden',
  'header::hash_and_age',
]

# Rows with contestants of their own. Each file registers itself.
single_purpose_rows = files(
  'rows/async_mutex.cpp',
  'rows/bias_churn.cpp',
  'rows/interfaces.cpp',
  'rows/runtime_services.cpp',
  'rows/observers.cpp',
  'rows/order.cpp',
  'rows/ranks.cpp',
  'rows/ranks_checked.cpp',
  'rows/safepoints.cpp',
  'rows/moves.cpp',
  'rows/scaling.cpp',
  'rows/shared.cpp',
  'rows/wait_forms.cpp',
)

harness_dep = declare_dependency(
  include_directories: include_directories('.'),
  # Alignment keeps a change in one function from moving the timings of the others.
  compile_args: ['-DNDEBUG', '-falign-functions=64'],
  dependencies: [dependency('benchmark', include_type: 'system'), objmon_dep],
)

peer_deps = [
  dependency('absl_synchronization', include_type: 'system'),
  dependency('tbb', include_type: 'system'),
  cpp.find_library('nsync_cpp'),
  dependency('dl'),
  dependency('boost', modules: ['fiber', 'context'], include_type: 'system'),
]

if add_languages('java', required: false, native: false)
  jvm_dep = dependency('jni', modules: ['jvm'], required: false, include_type: 'system')
  if jvm_dep.found()
    # Meson leaves the JVM's folder out of the run path.
    javac = run_command('realpath', find_program('javac').full_path(), check: true).stdout().strip()
    peer_deps += declare_dependency(
      compile_args: '-DBENCH_WITH_JDK',
      link_args: '-Wl,-rpath,' + import('fs').parent(javac) / '../lib/server',
      dependencies: jvm_dep,
    )
  endif
endif

# Debian has no folly, but conda-forge does.
folly_dep = dependency('libfolly', method: 'pkg-config', required: false)
if folly_dep.found()
  peer_deps += declare_dependency(
    compile_args: [
      '-DBENCH_WITH_FOLLY',
      '-DGLOG_USE_GLOG_EXPORT',  # glog's headers need it
      # Searched last, since it may also hold a Boost other than the one that is linked.
      '-idirafter' + folly_dep.get_variable('includedir'),
    ],
    # It may need a newer C++ library from its own directory, where only the loader looks.
    link_args: '-Wl,--allow-shlib-undefined',
    dependencies: folly_dep.partial_dependency(link_args: true, links: true),
  )
endif

row_library = shared_library(
  'shared_object_row',
  'rows/shared_object.cpp',
  gnu_symbol_visibility: 'hidden',
  dependencies: [harness_dep, peer_deps],
)
row_library_dep = declare_dependency(link_with: row_library)

# These include nothing of objmon's.
library_free = files(
  'harness/main.cpp',
  'harness/registry.cpp',
  'harness/work.cpp',
  'rows/standard.cpp',
)
default_monitor = files('harness/crew.cpp', 'contestants/objmon.cpp')

frame_rows = files('rows/frame.cpp')
peers = files(
  'contestants/std.cpp',
  'contestants/abseil.cpp',
  'contestants/nsync.cpp',
  'contestants/tbb.cpp',
  'contestants/floors.cpp',
)

bench = executable(
  'bench',
  library_free,
  default_monitor,
  frame_rows,
  single_purpose_rows,
  peers,
  dependencies: [harness_dep, peer_deps, row_library_dep],
)

# For ./dev bench --small. Only three of its files include the library, so it is soon rebuilt.
executable(
  'bench_small',
  objects: bench.extract_objects(library_free, default_monitor, frame_rows, peers),
  dependencies: [harness_dep, peer_deps],
  build_by_default: false,
)

bench_shared_writes = executable(
  'bench_shared_writes',
  default_monitor,
  objects: bench.extract_objects(library_free),
  cpp_args: '-DOBJMON_ATOMICS="harness/counting_atomics.hpp"',
  dependencies: harness_dep,
  build_by_default: false,
)

# The lab reads the list here, and names those that it wants in the option lab_policies.
configure_file(output: 'policies.txt', command: ['echo', ';'.join(policies)], capture: true)

# A translation unit each, so that no policy is inlined less for having been compiled last.
policy_libraries = []
foreach policy : get_option('lab_policies')
  header = policy in policies ? '' : get_option('lab_header')
  policy_libraries += static_library(
    policy.underscorify(),
    'contestants/policy.cpp',
    cpp_args: ['-DBENCH_POLICIES=' + policy, header == '' ? [] : ['-include', header]],
    dependencies: harness_dep,
    override_options: header == '' ? [] : 'werror=false',
    pic: false,
    build_by_default: false,
  )
endforeach

# It has only the rows in which policies compete.
executable(
  'bench_policies',
  objects: bench.extract_objects(library_free, default_monitor, peers),
  link_whole: policy_libraries,
  dependencies: [harness_dep, peer_deps],
  build_by_default: false,
)

# The hunt needs no library but objmon, which only its subject includes.
hunt_dep = declare_dependency(
  include_directories: include_directories('.'),
  compile_args: ['-DNDEBUG', '-falign-functions=64'],
  dependencies: objmon_dep,
)
hunt_common = files(
  'harness/work.cpp',
  'hunt/main.cpp',
  'hunt/options.cpp',
  'hunt/run.cpp',
  'hunt/std.cpp',
  'hunt/verdict.cpp',
  'hunt/workload.cpp',
)
hunt = executable('bench_hunt', hunt_common, 'hunt/objmon.cpp', dependencies: hunt_dep)
faulty_hunt = executable(
  'bench_hunt_faulty',
  'hunt/faulty.cpp',
  objects: hunt.extract_objects(hunt_common),
  dependencies: hunt_dep,
  build_by_default: false,
)

test(
  'the hunt catches bad locks',
  find_program('python3'),
  args: [files('hunt/test_hunt.py'), hunt, faulty_hunt],
  suite: 'extended',
  timeout: 300,
)

test(
  'benchmarks give right results',
  find_program('python3'),
  args: [
    meson.current_source_dir() / 'lab',
    ['--build', meson.project_build_root(), '--built'],
    ['--quick', '--seconds=0.001', '--repetitions=1'],
    '--rows=(?<!/1M)$',  # Those run the same code as the smaller sizes.
  ],
  depends: bench,
  suite: 'extended',
  timeout: 300,
)

test(
  'the lab finds and judges policies',
  find_program('python3'),
  args: [files('lab/test_lab.py'), meson.project_build_root()],
  suite: 'extended',
  timeout: 300,
)

test(
  'shared writes are counted',
  find_program('python3'),
  args: [files('counts_shared_writes.py'), meson.project_build_root()],
  depends: bench_shared_writes,
  suite: 'extended',
)

subdir('simulator')
