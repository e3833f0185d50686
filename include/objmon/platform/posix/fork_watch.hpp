// Notices that the process is the child of a fork, before any fork handler has run.
//
// Where the system can, it zeroes a page in the child. Elsewhere a prepare handler raises an alarm,
// and while that is up, the process's id tells the child from the parent.
#pragma once

#include <pthread.h>

#include <cstdint>
#include <new>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/platform/posix/system.hpp>

namespace objmon::ports {

/// Runs a repair once in each process. A fork in the midst of it holds nobody up in the child.
class once_per_process {
 public:
  explicit once_per_process(std::uint32_t process) noexcept : state_{2 * process} {}

  /// Returns once the repair is done, by whichever thread.
  template <class Repair>
  void run(std::uint32_t process, Repair repair) noexcept {
    const std::uint32_t done = 2 * process;
    const std::uint32_t under_way = done + 1;
    // Acquire: partner of the release below.
    for (std::uint32_t seen = 0; (seen = state_.load(arch::acquire)) != done;) {
      if (seen == under_way) {
        system_calls::nap();
      } else if (state_.compare_exchange_strong(seen, under_way, arch::relaxed, arch::relaxed)) {
        repair();
        // Release: partner of the acquire above.
        state_.store(done, arch::release);
      }
    }
  }

 private:
  arch::atomic<std::uint32_t> state_;
};

/// All zeros is a child in which nothing has been repaired.
struct fork_page {
  /// `alarms` is this, once the last fork is dealt with, plus `alarm` for each one under way.
  static constexpr std::uint32_t calm = 1;
  static constexpr std::uint32_t alarm = 2;

  arch::atomic<std::uint32_t> alarms;
  once_per_process port_repair;
  once_per_process core_repair;
};

/// The process's share of a fork_watch.
class fork_record {
 public:
  fork_record() noexcept {
    void* pages = posix_system::allocate(sizeof(fork_page));
    if (pages == nullptr) {
      posix_system::print_error("objmon: the system has no memory for the process-wide state\n");
      posix_system::abort();
    }
    is_wiped = system_calls::wipe_on_fork(pages, sizeof(fork_page));
    page = ::new (pages) fork_page{arch::atomic<std::uint32_t>{fork_page::calm},
                                   once_per_process{identity()}, once_per_process{identity()}};
  }
  fork_record(const fork_record&) = delete;
  fork_record& operator=(const fork_record&) = delete;
  ~fork_record() { posix_system::deallocate(page, sizeof(fork_page)); }

  /// Not zero, and not what the page of a new child holds.
  [[nodiscard]] std::uint32_t identity() const noexcept {
    return is_wiped ? 1 : static_cast<std::uint32_t>(system_calls::process_id());
  }

  fork_page* page = nullptr;
  bool is_wiped = false;
};

/// `State` is a one_state whose `threads` has a fork_record `forks`, `prepare_for_fork()` and
/// `recover_from_fork()`.
template <class State>
class OBJMON_MODULE_LOCAL fork_watch {
 public:
  [[nodiscard]] OBJMON_INLINE static bool may_have_forked() noexcept {
    // Acquire: partner of the release in `trust_alarms`.
    const fork_page* page = watched.load(arch::acquire);
    // Acquire: partner of the release in `calm_down`.
    return page == nullptr || page->alarms.load(arch::acquire) != fork_page::calm;
  }

  /// Repairs the port's own state, if this is a new child.
  OBJMON_COLD static void notice_fork() noexcept {
    auto& threads = State::joined().threads;
    const fork_record& forks = threads.forks;
    forks.page->port_repair.run(forks.identity(), [&] {
      forks.page->alarms.store(0, arch::relaxed);
      threads.recover_from_fork();
    });
    if (forks.is_wiped) {
      trust_alarms();
    }
  }

  template <class Repair>
  static void once_after_fork(Repair repair) noexcept {
    notice_fork();
    record().page->core_repair.run(record().identity(), repair);
  }

  static void calm_down() noexcept {
    // Release: partner of the acquire in `may_have_forked`.
    record().page->alarms.fetch_add(fork_page::calm, arch::release);
  }

  /// Every module has handlers, since the C library drops those of one that is unloaded.
  static bool start(void (*in_child)()) noexcept {
    const bool is_watching = pthread_atfork(&raise_alarm, &lower_alarm, in_child) == 0;
    notice_fork();
    if (is_watching) {
      trust_alarms();
    }
    return is_watching;
  }

 private:
  static const fork_record& record() noexcept { return State::joined().threads.forks; }

  static void trust_alarms() noexcept {
    if (watched.load(arch::relaxed) == nullptr) {
      // Release: partner of the acquire in `may_have_forked`.
      watched.store(record().page, arch::release);
    }
  }

  static void raise_alarm() noexcept {
    notice_fork();
    State::joined().threads.prepare_for_fork();
    if (!record().is_wiped) {
      record().page->alarms.fetch_add(fork_page::alarm, arch::relaxed);
    }
  }

  static void lower_alarm() noexcept {
    if (!record().is_wiped) {
      record().page->alarms.fetch_sub(fork_page::alarm, arch::relaxed);
    }
  }

  /// Null until something is sure to raise the alarms.
  static constinit inline arch::atomic<fork_page*> watched{};
};

/// The base of a port on which processes fork. `Port::state` is its one_state.
template <class Port>
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): never instantiated
struct forking_system : posix_system {
  [[nodiscard]] OBJMON_INLINE static bool may_have_forked() noexcept {
    return fork_watch<typename Port::state>::may_have_forked();
  }

  template <class Repair>
  static void once_after_fork(Repair repair) noexcept {
    fork_watch<typename Port::state>::once_after_fork(repair);
  }

  static void calm_down() noexcept { fork_watch<typename Port::state>::calm_down(); }

  static bool is_first_thread() noexcept { return system_calls::is_first_thread(); }

  OBJMON_MODULE_LOCAL static bool around_fork(void (*before)(), void (*in_parent)()) noexcept {
    return pthread_atfork(before, in_parent, nullptr) == 0;
  }

  OBJMON_MODULE_LOCAL static bool start(void (*on_load)(), void (*in_fork_child)()) noexcept {
    (void)Port::state::joined();
    (void)now();  // The first reading looks for the clock.
    on_load();
    return fork_watch<typename Port::state>::start(in_fork_child);
  }
};

}  // namespace objmon::ports
