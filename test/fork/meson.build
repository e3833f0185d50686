# Scenarios leave monitors held, and remake them, which ThreadSanitizer would report.
fork_options = {'dependencies': [test_dep, dl_dep], 'override_options': ['optimization=0']}

fork_handlers = executable(
  'fork_handlers',
  'handlers.cpp',
  cpp_args: '-DOBJMON_NO_TSAN_ANNOTATIONS',
  kwargs: fork_options,
)
test('fork handlers', fork_handlers, timeout: 300)

# The sanitizers replace the same functions, and need the calls that these tests refuse.
if get_option('b_sanitize') == 'none'
  test('hooks on the C library', executable('hooks', 'hooks.cpp', kwargs: fork_options), timeout: 300)

  systems = executable(
    'systems',
    'systems.cpp',
    cpp_args: '-DOBJMON_PLATFORM="fork/few_contexts.hpp"',
    kwargs: fork_options,
  )
  test('other systems', systems, timeout: 300)
  refusals = {
    'exits with no robust list': ['set_robust_list', systems, 'exits'],
    'fork handlers with no wiped page': ['madvise', fork_handlers],
  }
  foreach name, arguments : refusals
    test(name, systems, args: ['--refuse', arguments], timeout: 300)
  endforeach
endif
