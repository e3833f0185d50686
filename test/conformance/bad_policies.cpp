// Policies that each break one contract. The suite must name the hook and the fault.
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <stdexcept>
#include <string>

#include <objmon/objmon.hpp>
#include <objmon/stateful/queue_numa.hpp>

#include "conformance/contracts.hpp"

namespace {

using namespace objmon;

struct pick_removes : queue::fifo {
  static waiter& pick(entry_queue& queue) noexcept {
    waiter& first = *queue.entries.front();
    queue.remove(first);
    return first;
  }
};

struct inherits_pick : queue::single_line<inherits_pick> {
  static constexpr nanoseconds patience = forever;

  static void arrive(entry_queue& queue, waiter& thread) noexcept {
    queue.arrivals.push_back(thread);
  }
};

struct wakes_ahead_of_arrivals : inherits_pick {
  using wakes_ahead = wakes_ahead_of_arrivals;
};

struct pick_crashes : queue::fifo {
  static waiter& pick(entry_queue& /*queue*/) noexcept { __builtin_trap(); }
};

struct pick_hangs : queue::fifo {
  static waiter& pick(entry_queue& queue) noexcept {
    for (const std::atomic<bool> found{false}; !found;) {
    }
    return *queue.entries.front();
  }
};

/// Right for one monitor only.
struct remembers_in_a_static : queue::single_line<remembers_in_a_static> {
  static constexpr nanoseconds patience = forever;
  static inline waiter* newest = nullptr;

  static void arrive(entry_queue& queue, waiter& thread) noexcept {
    queue.entries.push_back(thread);
    newest = &thread;
  }
  static waiter& pick(entry_queue& queue) noexcept {
    return newest != nullptr ? *newest : *queue.entries.front();
  }
  static void left(entry_queue& /*queue*/, waiter& thread, bool /*has_lock*/) noexcept {
    newest = newest != &thread ? newest : nullptr;
  }
};

struct culls : queue::fifo {
  static waiter& pick(entry_queue& queue) noexcept {
    if (queue.entries.front() != queue.entries.back()) {
      queue.remove(*queue.entries.back());
    }
    return *queue.entries.front();
  }
};

struct forgets_arrivals : queue::fifo {
  static void arrive(entry_queue& /*queue*/, waiter& /*thread*/) noexcept {}
};

struct uses_both_lists : queue::fifo {
  static void arrive(entry_queue& queue, waiter& thread) noexcept {
    queue.entries.push_back(thread);
    queue.arrivals.push_back(thread);
  }
};

template <bool Lists, notify_outcome Outcome>
struct misreports : queue::fifo {
  static notify_outcome notified(entry_queue& queue, waiter& thread,
                                 notify_kind /*kind*/) noexcept {
    if (Lists) {
      queue.entries.push_back(thread);
    }
    return Outcome;
  }
};

struct requeues_leavers : queue::fifo {
  static void left(entry_queue& queue, waiter& thread, bool /*has_lock*/) noexcept {
    queue.entries.push_back(thread);
  }
};

struct misdeclares_left : queue::fifo {
  static void left(entry_queue& /*queue*/, waiter& /*thread*/) noexcept {}
};

struct misdeclares_ticket : queue::fifo {
  static std::int64_t ticket(waiter& /*thread*/) noexcept { return 1; }
};

struct always_expired : bias::earned<1> {
  static revocation on_revoke(std::uint32_t /*stamp*/) noexcept { return revocation::expired; }
};

/// Each revocation ends all biases. With `Fences` and no `Wraps`, that is right.
template <bool Fences, bool Wraps>
struct epochs : bias::earned<1> {
  static inline std::uint32_t epoch = 0;

  static std::uint32_t stamp() noexcept { return epoch; }
  static bias_move on_acquire(std::uint32_t /*streak*/) noexcept {
    return Wraps || epoch != max_stamp ? bias_move::grant(epoch) : bias_move::ignore();
  }
  static revocation on_revoke(std::uint32_t granted) noexcept {
    if (granted == epoch) {
      epoch = (epoch + 1) % (max_stamp + 1);
    }
    return !Fences || run_heavy_fence() ? revocation::expired : revocation::live;
  }
};

template <std::uint32_t Stamp>
struct stamped : bias::earned<1> {
  static std::uint32_t stamp() noexcept { return Stamp; }
};

struct spin_throws : spin::fixed<1> {
  static spin_step next(spin_state& /*state*/) { throw std::runtime_error{"no step"}; }
};

struct spin_locks : spin::fixed<1> {
  static void learn(spin_state& /*state*/, spin_outcome /*outcome*/) noexcept {
    static object_monitor statistics;
    const mutex_locker lock{statistics};
  }
};

struct never_queues : inflate::after_spin {
  static bool should_inflate(contention /*so_far*/) noexcept { return false; }
};

int mistakes = 0;

/// With no `start`, the policy must pass.
template <class Hooks>
void expect(const Hooks& hooks, const std::string& start = {}, const std::string& also = {}) {
  const std::string& verdict = conformance::broken_contract(hooks);
  const bool is_right = verdict.starts_with(start) && verdict.empty() == start.empty() &&
                        verdict.find(also) != std::string::npos;
  std::printf("%s: %s\n", is_right ? "right" : "WRONG",
              verdict.empty() ? "passes" : verdict.c_str());
  mistakes += is_right ? 0 : 1;
}

void check_queues() {
  using conformance::queue_hooks_of;
  expect(queue_hooks_of<queue::numa<>>);
  expect(queue_hooks_of<pick_removes>, "hook::pick removed the thread that it chose");
  expect(queue_hooks_of<inherits_pick>, "hook::pick ", "needs a pick of its own");
  expect(queue_hooks_of<wakes_ahead_of_arrivals>, "hook::", "used `arrivals`");
  expect(queue_hooks_of<pick_crashes>, "hook::pick crashed");
  expect(queue_hooks_of<pick_hangs>, "hook::pick did not return");
  expect(queue_hooks_of<remembers_in_a_static>, "hook::pick returned a thread that is not in");
  expect(queue_hooks_of<culls>, "hook::pick dropped a thread");
  expect(queue_hooks_of<forgets_arrivals>, "hook::arrive did not put the thread");
  expect(queue_hooks_of<uses_both_lists>, "hook::arrive corrupted a list");
  expect(queue_hooks_of<misreports<false, notify_outcome::queued>>,
         "hook::notified returned `queued`");
  expect(queue_hooks_of<misreports<true, notify_outcome::wake_now>>,
         "hook::notified returned `wake_now`");
  expect(queue_hooks_of<requeues_leavers>, "hook::left listed a thread that is not queued");
  expect(queue_hooks_of<misdeclares_left>, "hook::left has the wrong signature");
  expect(queue_hooks_of<misdeclares_ticket>, "hook::ticket has the wrong signature");
}

void check_biases() {
  using conformance::bias_hooks_of;
  expect(bias_hooks_of<bias::eager<struct any_class>>);
  expect(bias_hooks_of<epochs<true, false>>);
  expect(bias_hooks_of<always_expired>, "hook::on_revoke answered `expired` for a live stamp");
  expect(bias_hooks_of<epochs<false, false>>, "hook::on_revoke answered `expired` with no run_");
  expect(bias_hooks_of<epochs<true, true>>, "hook::stamp went back");
  expect(bias_hooks_of<stamped<max_stamp + 1>>, "hook::stamp returned more than max_stamp");
  expect(bias_hooks_of<stamped<7>>, "hook::on_acquire granted a stamp other than");
}

}  // namespace

int main() {
  check_queues();
  expect(conformance::spin_hooks_of<spin_throws>, "hook::next threw");
  expect(conformance::spin_hooks_of<spin_locks>, "hook::learn locked a monitor");
  expect(conformance::inflate_hooks_of<never_queues>, "hook::should_inflate did not let");
  if (run_heavy_fence()) {
    check_biases();
  } else {
    std::puts("SKIPPED bad bias policies (needs a heavy fence)");
  }
  return mistakes;
}
