# Each name is a file of models, and the start of those models' names.
model_files = [
  'lock',
  'bias',
  'wait',
  'safepoint',
  'parts',
  'shared',
  'async_mutex',
]

# Relacy switches stacks with longjmp, which a fortified build takes for corruption.
# The engine reaches into Relacy to bring one of its rules up to C++20.
model_engine = static_library(
  'model_engine',
  'harness/engine.cpp',
  'harness/main.cpp',
  cpp_args: ['-U_FORTIFY_SOURCE', '-fno-access-control'],
  dependencies: test_dep,
  build_by_default: false,
)

model_sources = []
foreach name : model_files
  model_sources += name + '.cpp'
endforeach

model_options = {
  'cpp_args': [
    '-DOBJMON_ATOMICS="model/harness/atomics.hpp"',
    '-DOBJMON_PLATFORM="model/harness/platform.hpp"',
  ],
  'link_with': model_engine,
  'dependencies': test_dep,
  'override_options': ['optimization=1'],
  'build_by_default': false,
}
models = executable('models', model_sources, kwargs: model_options)

foreach name : model_files
  test('models of ' + name, models, args: name + '/', suite: 'model', timeout: 0, verbose: true)
endforeach

# These have two buckets and two slots, and so a library of another shape.
move_models = executable('move_models', 'move.cpp', kwargs: model_options)
test('models of move', move_models, suite: 'model', timeout: 0, verbose: true)

test(
  'machine code of the fast paths',
  python,
  args: [files('code/fast_paths.py'), cpp.cmd_array()],
  suite: ['compile', 'extended'],
  timeout: 300,
)

# No test runs this: it is here for the lint, which reads the build's commands.
static_library(
  'fast_paths',
  'code/fast_paths.cpp',
  'code/callers.cpp',
  dependencies: test_dep,
  build_by_default: false,
)
