# One test leaves a monitor held by a thread that exits, which ThreadSanitizer would report.
module_options = {
  'cpp_args': ['-DOBJMON_NO_TSAN_ANNOTATIONS', '-fno-exceptions', '-fno-rtti'],
  'dependencies': test_dep,
  'gnu_symbol_visibility': 'hidden',
  'override_options': optimized,
}

module_code = static_library('module', 'module.cpp', pic: true, kwargs: module_options)
plug_ins = [
  shared_module('first', link_whole: module_code),
  shared_module('second', link_whole: module_code),
  shared_module('misfit', 'misfit.cpp', dependencies: test_dep, override_options: unoptimized),
]

engine = shared_library('engine', link_whole: module_code)
dl_dep = dependency('dl')
host_code = static_library('host', 'host.cpp', dependencies: test_dep)

# What the host has besides its plug-ins. None exports its symbols.
hosts = {
  'that includes objmon': {'sources': 'module.cpp'},
  'built with -fPIC': {'objects': module_code.extract_all_objects(recursive: false)},
  # The host's weak reference would not keep the library.
  'linked to a library': {'link_with': engine, 'link_args': ['-Wl,--no-as-needed', engine.full_path()]},
  'without objmon': {},
}
foreach name, parts : hosts
  host = executable(
    'host_' + name.underscorify(),
    link_whole: host_code,
    kwargs: module_options + parts + {'dependencies': [test_dep, dl_dep]},
  )
  test('plug-ins in a host ' + name, host, args: [plug_ins, parts == {} ? 'bare' : 'own'], timeout: 120)
endforeach

test('ELF notes', executable('elf_notes', 'elf_notes.cpp', dependencies: doctest_main_dep))
