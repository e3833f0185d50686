coroutine_plug_in = shared_library(
  'coroutine_plug_in',
  'plug_in.cpp',
  gnu_symbol_visibility: 'hidden',
  dependencies: test_dep,
  override_options: unoptimized,
)

# Unoptimized, no tail call can hide a recursion.
test(
  'coroutines',
  executable(
    'coroutines',
    'async_mutex.cpp',
    'crowds.cpp',
    'no_locks_held.cpp',
    cpp_args: [
      '-DOBJMON_CHECK_RANKS',
      # Some cases zero a monitor that is held, which ThreadSanitizer would report.
      '-DOBJMON_NO_TSAN_ANNOTATIONS',
      # g++ 12 objects to a lambda in the frame of a coroutine that is defined in a header.
      cpp.get_supported_arguments('-Wno-subobject-linkage'),
    ],
    link_with: coroutine_plug_in,
    dependencies: doctest_main_dep,
    override_options: together + unoptimized,
  ),
  # The script in compile_fail makes the mistakes. Building this shows that their twins compile.
  depends: static_library(
    'coroutine_twins',
    '../compile_fail/coroutines.cpp',
    dependencies: test_dep,
    override_options: unoptimized,
    build_by_default: false,
  ),
  timeout: 120,
)
