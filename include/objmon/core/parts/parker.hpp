// How a context is put to sleep and woken: by the port's semaphore, or by a fiber scheduler.
#pragma once

#include <cstdint>
#include <new>
#include <type_traits>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/platform/group_sleep.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/util/scoped_hold.hpp>

namespace objmon::detail {

using port_group = group_of<platform::semaphore>::type;
inline constexpr bool has_sleep_groups = !std::is_same_v<port_group, no_sleep_group>;

/// What a fiber scheduler supplies. It lives in the context_storage.
struct scheduler_hooks {
  void* parker = nullptr;
  void (*park_until)(void* parker, nanoseconds at) noexcept = nullptr;
  void (*unpark)(void* parker) noexcept = nullptr;
  void (*yield)(void* parker) noexcept = nullptr;

  /// Before a blocked fiber first yields to its siblings. False if it should park at once.
  bool (*start_yielding)(scheduler_hooks&, bool wants_lock) noexcept = nullptr;
  /// After each of those yields. False if it should not yield again.
  bool (*keep_yielding)(scheduler_hooks&, bool has_succeeded) noexcept = nullptr;
  /// For a fiber that runs in the child of a fork which emptied its queue. It never returns.
  void (*strand)(scheduler_hooks&) noexcept = nullptr;
};

class thread_parker {
 public:
  /// May return early. `unpark` ends it.
  void park_until(nanoseconds at) noexcept {
    while_asleep([&] { semaphore.wait_until(at); });
  }

  void unpark() noexcept { semaphore.post(); }

  /// May return early. The group's `wake` ends it, and `unpark` does not.
  void park_in(port_group& group, std::uint32_t ticket, std::uint32_t bit,
               nanoseconds at) noexcept {
    while_asleep([&] { group.sleep_until(ticket, bit, at); });
  }

  /// If true, the caller sees all that the sleeper did, and the sleeper will see all that the
  /// caller has done: as good as a heavy fence, and far cheaper.
  [[nodiscard]] bool is_asleep() noexcept {
    // Acquire and release: partners of the exchanges in `while_asleep`.
    return asleep_.fetch_add(0, arch::acq_rel) == 1;
  }

  /// The same as a hint, which orders nothing.
  [[nodiscard]] bool seems_asleep() const noexcept { return asleep_.load(arch::relaxed) != 0; }

  [[nodiscard]] static constexpr scheduler_hooks* scheduler() noexcept { return nullptr; }
  [[nodiscard]] static constexpr bool has_siblings() noexcept { return false; }
  static constexpr bool offer_thread() noexcept { return false; }

  /// The fork may have caught another thread in `unpark`.
  void after_fork(bool /*was_blocked*/) noexcept { ::new (&semaphore) platform::semaphore; }

  platform::semaphore semaphore;

 protected:
  template <class Sleep>
  OBJMON_INLINE void while_asleep(Sleep sleep) noexcept {
    // Release: partner of the read-modify-write in `is_asleep`.
    asleep_.exchange(1, arch::release);
    sleep();
    // Acquire: partner of the same.
    asleep_.exchange(0, arch::acquire);
  }

 private:
  arch::atomic<std::uint32_t> asleep_{0};
};

/// Like a thread's, until a scheduler is given the job.
class schedulable_parker : public thread_parker {
 public:
  OBJMON_INLINE void park_until(nanoseconds at) noexcept {
    if (scheduler_hooks* hooks = scheduler()) [[unlikely]] {
      while_asleep([&] { hooks->park_until(hooks->parker, at); });
      stop_if_stranded(*hooks);
    } else {
      thread_parker::park_until(at);
    }
  }

  void unpark() noexcept {
    // An unpark that matters is ordered after `replace_scheduler`, by a bucket's lock or the
    // registry's.
    if (scheduler() != nullptr) [[unlikely]] {
      unpark_through_scheduler();
    } else {
      thread_parker::unpark();
    }
  }

  [[nodiscard]] scheduler_hooks* scheduler() const noexcept { return hooks_.load(arch::relaxed); }

  /// Whether this is a fiber whose thread has others to run.
  [[nodiscard]] bool has_siblings() const noexcept {
    return scheduler() != nullptr && follows_sibling_;
  }

  /// Whether another fiber ran on the thread just before this one was resumed.
  void set_follows_sibling(bool follows) noexcept { follows_sibling_ = follows; }

  /// Lets the thread's other fibers run. False if there is no scheduler.
  OBJMON_INLINE bool offer_thread() noexcept {
    scheduler_hooks* hooks = scheduler();
    if (hooks != nullptr) [[unlikely]] {
      hooks->yield(hooks->parker);
      stop_if_stranded(*hooks);
    }
    return hooks != nullptr;
  }

  /// Needs the registry's lock. Once it returns, no late `unpark` is using `from`.
  bool replace_scheduler(scheduler_hooks* from, scheduler_hooks* to) noexcept {
    const scoped_hold hold{lock_};
    return hooks_.compare_exchange_strong(from, to, arch::relaxed, arch::relaxed);
  }

  /// The last thread may have exited with a scheduler in place.
  void reset() noexcept {
    is_stranded_ = false;
    (void)replace_scheduler(scheduler(), nullptr);
  }

  void after_fork(bool was_blocked) noexcept {
    thread_parker::after_fork(was_blocked);
    ::new (&lock_) platform::lock;
    is_stranded_ = was_blocked;
  }

  /// The context that forked was not in a queue, even if it was on its way to one. The main fiber
  /// of its thread may have been.
  template <class Context>
  void resume_as_forker(Context& self) noexcept {
    if (&self == &platform::current<Context>()) {
      is_stranded_ = false;
    }
  }

 private:
  void stop_if_stranded(scheduler_hooks& hooks) const noexcept {
    if (is_stranded_) [[unlikely]] {
      hooks.strand(hooks);
    }
  }

  OBJMON_COLD void unpark_through_scheduler() noexcept {
    const scoped_hold hold{lock_};
    if (const scheduler_hooks* hooks = scheduler()) {
      hooks->unpark(hooks->parker);
    }
  }

  platform::lock lock_;
  arch::atomic<scheduler_hooks*> hooks_{};
  bool follows_sibling_ = false;
  bool is_stranded_ = false;
};

using parker_part = std::conditional_t<platform::limits.fibers, schedulable_parker, thread_parker>;

}  // namespace objmon::detail
