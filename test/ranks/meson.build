with_asserts = ['b_ndebug=false']
# These take locks out of order on purpose, which ThreadSanitizer would rightly report too.
wrong_orders = {'TSAN_OPTIONS': 'detect_deadlocks=0'}

test(
  'ranks and lockers',
  executable(
    'ranks',
    'conditional.cpp',
    'engines.cpp',
    'everyday.cpp',
    'lockers.cpp',
    'order.cpp',
    'readers.cpp',
    dependencies: doctest_main_dep,
    # The cases instantiate many lockers, and optimizing them all is slow.
    override_options: with_asserts + together + unoptimized,
  ),
  env: wrong_orders,
  timeout: 120,
)

test('fences', executable('fences', 'fences.cpp', dependencies: doctest_main_dep))

# One source, with the checks and without. Unoptimized, both hold a copy of each inline function,
# and the linker keeps the one that comes first.
sides = {}
foreach side, macro : {'checked': '-DOBJMON_CHECK_RANKS', 'unchecked': '-DNDEBUG'}
  library = static_library(
    side,
    'mixed_side.cpp',
    cpp_args: [macro, '-DSIDE=' + side, '-DKEEP_OBJMON_INLINE'],
    dependencies: test_dep,
    override_options: with_asserts + unoptimized,
  )
  sides += {side: library}
endforeach

mixed = static_library(
  'mixed',
  'mixed.cpp',
  cpp_args: '-DKEEP_OBJMON_INLINE',
  dependencies: test_dep,
  override_options: unoptimized,
)

foreach order : [['checked', 'unchecked'], ['unchecked', 'checked']]
  program = executable(
    order[0] + '_first',
    link_whole: [sides[order[0]], sides[order[1]], mixed],
    dependencies: doctest_main_dep,
  )
  test('mixed builds, ' + order[0] + ' file first', program, env: wrong_orders)
endforeach

unlearning = shared_library(
  'unlearning',
  'unlearning.cpp',
  cpp_args: '-DNDEBUG',
  gnu_symbol_visibility: 'hidden',
  dependencies: test_dep,
  override_options: unoptimized,
)

test(
  'the learned order',
  executable(
    'learned',
    'learned.cpp',
    cpp_args: '-DOBJMON_CHECK_ORDER',
    link_with: unlearning,
    dependencies: doctest_main_dep,
    override_options: unoptimized,
  ),
  # With no path, its hundreds of reports do not each run addr2line.
  env: wrong_orders + {'PATH': ''},
  suite: 'extended',
  timeout: 120,
)

# Optimized code and unoptimized code find their source lines in different ways.
if extended and not is_sanitized
  migrants = []
  foreach level : ['0', '2']
    migrants += executable(
      'migrant_O' + level,
      'migrant.cpp',
      cpp_args: ['-DOBJMON_CHECK_ORDER', '-g1'],
      dependencies: test_dep,
      override_options: ['optimization=' + level],
    )
  endforeach
  test(
    'switch on, run, paste',
    python,
    args: [files('migration.py'), migrants, '--', cpp.cmd_array()],
    env: {'PYTHONPATH': meson.current_source_dir() / '..' / 'lint'},
    suite: 'extended',
    timeout: 300,
  )
endif
