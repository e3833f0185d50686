// The smaller protocols: a port's futex lock and semaphore, the failure handler, fenced ordering,
// and forwarding.
#include <array>
#include <cstddef>
#include <cstdint>

#include <objmon/platform/address_wait.hpp>

#include "model/harness/scenario.hpp"

namespace model {
namespace {

struct futex {
  static void wait(arch::atomic<std::uint32_t>& word, std::uint32_t value, objmon::nanoseconds at) {
    engine::allow_preemption();
    const bool returns_early = engine::deviate();
    if (!returns_early) {
      engine::sleep_while(word.cell(), value, at, site::current());
    }
  }

  static void wake_one(arch::atomic<std::uint32_t>& word) {
    engine::allow_preemption();
    engine::wake_one(word.cell(), site::current());
  }
};

using futex_lock = objmon::ports::address_lock<futex, 1>;

/// Each poster raises a flag first. The sleeper may consume both posts at once.
struct futex_semaphore : scenario {
  static constexpr int threads = 3;
  objmon::ports::address_semaphore<futex> semaphore;
  std::array<arch::atomic<std::uint32_t>, 2> flags;

  void run(int thread) {
    if (thread < 2) {
      flags[static_cast<std::size_t>(thread)].store(1, arch::relaxed);
      semaphore.post();
      return;
    }
    while (flags[0].load(arch::relaxed) + flags[1].load(arch::relaxed) != 2) {
      semaphore.wait_until(objmon::forever);
    }
  }
};

/// Whoever gets hold of a handler, to call it or to chain to it, sees what was set up for it.
struct handler_publishes : scenario {
  static constexpr int threads = 2;
  static inline plain* settings = nullptr;
  plain storage;
  thin_monitor monitor;

  handler_publishes() {
    settings = &storage;
    objmon::set_failure_handler(ignore);
  }

  static void ignore(const objmon::failure& /*what*/) {}
  static void consult(const objmon::failure& /*what*/) {
    expect(settings->get() == 1, "the handler is ready");
  }

  void run(int thread) {
    if (thread == 0) {
      storage.set(1);
      objmon::set_failure_handler(consult);
    } else if (choose(2) == 0) {
      monitor.unlock();
    } else {
      objmon::set_failure_handler(ignore)({});
    }
  }
};

// The monitors are biased, so that they bring no order of their own.
using fenced_monitor = sleeper<objmon::bias::earned<1>, objmon::ordering::fenced>;

struct beside_fenced_monitor : scenario {
  static constexpr int threads = 2;
  fenced_monitor monitor;
  std::array<arch::atomic<std::uint32_t>, 2> flags;

  beside_fenced_monitor() { bias_to(0, monitor); }
};

/// A store before the lock is ordered before a load inside it.
struct lock_is_full_fence : beside_fenced_monitor {
  std::array<std::uint32_t, 2> seen{};

  void run(int thread) {
    const auto own = static_cast<std::size_t>(thread);
    flags[own].store(1, arch::relaxed);
    thread == 0 ? monitor.lock() : arch::full_fence();
    seen[own] = flags[1 - own].load(arch::relaxed);
    if (thread == 0) {
      monitor.unlock();
    }
  }

  void check() { expect(seen[0] + seen[1] != 0, "one thread sees the other's store"); }
};

/// A write inside the lock is ordered before a store after the unlock.
struct unlock_is_release_fence : beside_fenced_monitor {
  plain data;

  void run(int thread) {
    if (thread == 0) {
      monitor.lock();
      data.set(1);
      monitor.unlock();
      flags[0].store(1, arch::relaxed);
    } else if (flags[0].load(arch::acquire) == 1) {
      expect(data.get() == 1, "the write is published");
    }
  }
};

/// A collector thread that finds an object forwarded sees the whole address, and the whole copy.
struct forwarding_publishes : scenario {
  static constexpr int threads = 2;
  sleeper<objmon::bias::none, objmon::header::hash_and_age> original;
  plain copy;

  void run(int thread) {
    if (thread == 0) {
      copy.set(1);
      original.forward_to(&copy);
    } else if (const void* address = original.forwardee()) {
      expect(address == &copy, "both halves of the address are published");
      expect(copy.get() == 1, "the copy is complete");
    }
  }
};

const std::array added{
    add<contend<futex_lock, 2, 2>>("parts/futex lock, twice"),
    add<contend<futex_lock, 3, 1>>("parts/futex lock, three threads"),
    add<futex_semaphore>("parts/futex semaphore"),
    add<handler_publishes>("parts/failure handler"),
    add<lock_is_full_fence>("parts/fenced lock"),
    add<unlock_is_release_fence>("parts/fenced unlock"),
    add<forwarding_publishes>("parts/forwarding"),
};

}  // namespace
}  // namespace model
