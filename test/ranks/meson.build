with_asserts = ['b_ndebug=false']
# These take locks out of order on purpose, which ThreadSanitizer would rightly report too.
wrong_orders = {'TSAN_OPTIONS': 'detect_deadlocks=0'}

test(
  'ranks and lockers',
  executable(
    'ranks',
    'conditional.cpp',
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
