// Tells threads apart, and notices their exit, with nothing but two pthread keys.
#pragma once

#include <dlfcn.h>
#include <pthread.h>

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/platform/module.hpp>
#include <objmon/platform/one_state.hpp>
#include <objmon/platform/posix/fork_watch.hpp>
#include <objmon/platform/posix/system.hpp>
#include <objmon/util/create_once.hpp>

#ifdef __ELF__
#include <objmon/platform/posix/elf_modules.hpp>
#define OBJMON_DEFINE_MODULE(Bound, layout) \
  OBJMON_DEFINE_MODULE_RECORD(layout, nullptr) OBJMON_DEFINE_ELF_NOTE()
#else
#define OBJMON_DEFINE_MODULE(Bound, layout) OBJMON_DEFINE_MODULE_RECORD(layout, nullptr)
#endif

namespace objmon::ports {

struct OBJMON_MODULE_LOCAL posix_modules : posix_system {
  struct threads {
    threads() noexcept;
    threads(const threads&) = delete;
    threads& operator=(const threads&) = delete;

    ~threads() {
      pthread_key_delete(bound);
      pthread_key_delete(life);
    }

    static void prepare_for_fork() noexcept {}
    static void recover_from_fork() noexcept {}

    pthread_key_t bound{};
    pthread_key_t life{};
    fork_record forks;
  };

  static constexpr std::uint32_t variant = 3;

#ifdef __ELF__
  static void* find_root() noexcept { return elf::find_root(); }
  static void* offer_root(void* root) noexcept { return elf::offer_root(root); }
#else
  /// Mach-O's loader merges the copies of an exported inline variable.
  [[gnu::visibility("default")]] static constinit inline arch::atomic<void*> exported_root{};

  // Acquire: partner of the release in fill_once.
  static void* find_root() noexcept { return exported_root.load(arch::acquire); }
  static void* offer_root(void* root) noexcept { return detail::fill_once(exported_root, root); }
#endif

  /// The keys' destructors are this module's code, so it stays loaded.
  static void keep_root(void* /*root*/) noexcept {
    if (Dl_info own{}; dladdr(&objmon_module, &own) != 0 &&
                       dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) == nullptr) {
      dlerror();  // NOLINT(concurrency-mt-unsafe): per thread. It is the executable, which stays.
    }
  }
};

using posix_state = one_state<posix_modules>;

/// A thread's key destructors run in up to four rounds. Ours put their values back at first, so
/// that the user's destructors still find the thread's context.
class key_life {
 public:
  void begin() noexcept {
    rounds_left_ = 3;  // Still enough if the thread first locks in a destructor of the first round.
    set(keys().life, this);
  }

  /// A thread's keys outlast a fork.
  static void leave_parent() noexcept {}
  static void join_child() noexcept {}

  // Acquire: partner of the release in `end_round`.
  [[nodiscard]] bool has_ended() noexcept { return has_ended_.exchange(0, arch::acquire) != 0; }

  static posix_modules::threads& keys() noexcept { return posix_state::joined().threads; }

  static void set(pthread_key_t key, void* value) noexcept {
    if (pthread_setspecific(key, value) != 0) {
      posix_state::fail("objmon: no memory for a thread's key\n");
    }
  }

 private:
  friend posix_modules::threads;

  OBJMON_MODULE_LOCAL static void keep_bound(void* bound) noexcept {
    if (pthread_getspecific(keys().life) != nullptr) {
      set(keys().bound, bound);
    }
  }

  OBJMON_MODULE_LOCAL static void end_round(void* life) noexcept {
    auto& ending = *static_cast<key_life*>(life);
    if (--ending.rounds_left_ > 0) {
      set(keys().life, life);
    } else {
      set(keys().bound, nullptr);
      // Release: partner of the acquire in `has_ended`.
      ending.has_ended_.store(1, arch::release);
    }
  }

  int rounds_left_ = 0;
  arch::atomic<std::uint32_t> has_ended_{0};
};

inline posix_modules::threads::threads() noexcept {
  if (pthread_key_create(&bound, &key_life::keep_bound) != 0 ||
      pthread_key_create(&life, &key_life::end_round) != 0) {
    posix_state::fail("objmon: the process has no pthread key left\n");
  }
}

}  // namespace objmon::ports
