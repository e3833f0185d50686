// How the modules of a Linux process share one state, and one context pointer for each thread.
//
// Every module defines a thread-local cell, but only one is ever used: the first that belongs to a
// module loaded with the program. Such TLS lies at the same distance from every thread's thread
// pointer, so any module can read it with no call. Failing such a module, threads have entries.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/arch/thread_pointer.hpp>
#include <objmon/platform/linux/root_page.hpp>
#include <objmon/platform/linux/system.hpp>
#include <objmon/platform/linux/thread_table.hpp>
#include <objmon/platform/linux/vdso.hpp>
#include <objmon/platform/module.hpp>
#include <objmon/platform/one_state.hpp>
#include <objmon/platform/posix/elf_modules.hpp>
#include <objmon/platform/posix/fork_watch.hpp>

#define OBJMON_DEFINE_MODULE(Bound, layout)                                         \
  extern "C" {                                                                      \
  OBJMON_MODULE_LOCAL OBJMON_KEEP constinit inline thread_local void* objmon_cell = \
      &objmon::ports::unbound<Bound>;                                               \
  OBJMON_MODULE_LOCAL inline void** objmon_locate_cell() noexcept {                 \
    return &objmon_cell;                                                            \
  }                                                                                 \
  }                                                                                 \
  OBJMON_DEFINE_MODULE_RECORD(layout, &objmon_locate_cell)                          \
  OBJMON_DEFINE_ELF_NOTE()

namespace objmon::ports {

#ifdef OBJMON_NO_MEMBARRIER
inline constexpr bool may_call_membarrier = false;
#else
inline constexpr bool may_call_membarrier = true;
#endif

/// The record of the first module that was loaded with the program, or null.
inline const module_record* resident_module() noexcept {
  constexpr unsigned long program_segments = 3;  // AT_PHDR
  constexpr unsigned long loader_base = 7;       // AT_BASE
  const module_record* first = nullptr;
  bool has_program = false;  // Not so in a namespace of dlmopen.
  bool is_resident = false;
  elf::for_each_module([&](const elf::loaded_module& module) {
    const bool is_program =
        reinterpret_cast<std::uintptr_t>(module.segments) == auxiliary_value(program_segments);
    has_program = has_program || is_program;
    first = first != nullptr ? first : elf::record_of(module);
    // Whatever dlopen adds is listed after the loader itself.
    if (first != nullptr && has_program &&
        (is_program || module.base == auxiliary_value(loader_base))) {
      is_resident = true;
    }
  });
  return is_resident ? first : nullptr;
}

struct linux_modules : linux_system {
  /// No pointer lies at this offset.
  static constexpr std::uintptr_t no_cell = 1;

  struct threads {
    threads() noexcept {
      if (const module_record* resident = resident_module()) {
        cell = reinterpret_cast<std::uintptr_t>(resident->locate_cell()) - arch::thread_pointer();
      } else {
        table = thread_table::create();
      }
    }
    threads(const threads&) = delete;
    threads& operator=(const threads&) = delete;

    ~threads() {
      if (table != nullptr) {
        deallocate(table, sizeof(thread_table));
      }
    }

    void prepare_for_fork() const noexcept {
      if (table != nullptr) {
        table->prepare_for_fork();
      }
    }

    void recover_from_fork() const noexcept {
      if (table != nullptr) {
        table->recover_from_fork();
      }
    }

    std::uintptr_t cell = no_cell;
    thread_table* table = nullptr;
    fork_record forks;
    /// The first that any thread was seen to be allowed, counted from one. Zero until then.
    arch::atomic<std::uint32_t> first_processor{0};
  };

  static constexpr std::uint32_t variant = may_call_membarrier ? 1 : 2;

  static void* find_root() noexcept {
    void* root = elf::find_root();
    return root != nullptr || resident_module() != nullptr ? root : root_page::find();
  }

  static void* offer_root(void* root) noexcept { return elf::offer_root(root); }

  static void keep_root(void* root) noexcept {
    if (resident_module() == nullptr) {
      root_page::drop(root);
    }
  }
};

/// The calling thread's pointer.
class OBJMON_MODULE_LOCAL linux_binding {
 public:
  using state = one_state<linux_modules>;

  template <class T>
  OBJMON_INLINE static T& current() noexcept {
#ifdef OBJMON_LOAD_PROGRAM_TLS
    void* bound = nullptr;
    OBJMON_LOAD_PROGRAM_TLS(bound, "objmon_cell");
    return *static_cast<T*>(bound);
#else
    const std::uintptr_t cell = cached_cell.load(arch::relaxed);
    if (OBJMON_USUALLY(cell != linux_modules::no_cell)) {
      return *static_cast<T*>(arch::load_tls_at(cell));
    }
    return from_table<T>();
#endif
  }

  OBJMON_OUT_OF_LINE static void bind(void* object) noexcept {
    const linux_modules::threads& all = state::joined().threads;
    if (all.cell != linux_modules::no_cell) {
      arch::tls_at(all.cell) = object;
    } else if (all.table == nullptr || !all.table->store(object)) {
      state::fail("objmon: no memory or no room for another thread\n");
    }
#ifdef OBJMON_LOAD_PROGRAM_TLS
    if (static_cast<void*>(&current<char>()) != object) {
      state::fail("objmon: the executable has lost its section .note.objmon\n");
    }
#endif
  }

 private:
  /// Not forced inline, so that g++ does not count it when it weighs inlining std::lock_guard.
  template <class T>
  static T& from_table() noexcept {
    // Acquire: partner of the release in `look_up`.
    thread_table* table = cached_table.load(arch::acquire);
    // In a child, a new thread may have the thread pointer of one that stayed behind.
    void* bound =
        table != nullptr && !fork_watch<state>::may_have_forked() ? table->guess() : nullptr;
    return bound != nullptr ? *static_cast<T*>(bound) : look_up<T>();
  }

  template <class T>
  OBJMON_COLD static T& look_up() noexcept {
    const linux_modules::threads& all = state::joined().threads;
    if (all.cell != linux_modules::no_cell) {
      cached_cell.store(all.cell, arch::relaxed);
      return *static_cast<T*>(arch::load_tls_at(all.cell));
    }
    if (fork_watch<state>::may_have_forked()) {
      fork_watch<state>::notice_fork();
    }
    if (cached_table.load(arch::relaxed) == nullptr) {
      // Release: partner of the acquire in `from_table`.
      cached_table.store(all.table, arch::release);
    }
    void* bound = all.table != nullptr ? all.table->load() : nullptr;
    return bound != nullptr ? *static_cast<T*>(bound) : unbound<T>;
  }

  static constinit inline arch::atomic<std::uintptr_t> cached_cell{linux_modules::no_cell};
  static constinit inline arch::atomic<thread_table*> cached_table{};
};

}  // namespace objmon::ports
