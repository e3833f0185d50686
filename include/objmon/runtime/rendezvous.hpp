// A requester's side of the protocol: waiting until its targets count as stopped.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/cpu.hpp>
#include <objmon/core/deadline.hpp>
#include <objmon/core/process/fence.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/queue/park.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/runtime/world.hpp>

namespace objmon::detail {

/// Made after the stop requests that it waits on.
class rendezvous {
 public:
  explicit rendezvous(context& self) noexcept { me_.self = &self; }

  /// Needs the world's lock. Once true, the target cannot run until the request is withdrawn.
  [[nodiscard]] bool has_arrived(context& target) const noexcept {
    // Acquire: partner of the releases in runtime/transitions.hpp.
    const std::uint32_t state = target.runtime.state.load(arch::acquire);
    const bool counts_as_stopped =
        state == run_state::in_region ? fence_ == fence::done : state != run_state::running;
    return counts_as_stopped || process().contexts.has_ended(target);
  }

  /// Waits for each context that `find_straggler(world)` gives, until that is null. False if the
  /// deadline passes first.
  template <class FindStraggler>
  [[nodiscard]] bool await(FindStraggler find_straggler, deadline limit) noexcept {
    arch::full_fence();  // Partner of the full fences in runtime/transitions.hpp.
    for (;;) {
      const bool may_sleep = fence_ != fence::not_tried;
      context* straggler = nullptr;
      {
        locked_world world;
        straggler = find_straggler(world);
        const bool is_overdue = straggler != nullptr && may_sleep && limit.expired();
        watch(world, may_sleep && !is_overdue ? straggler : nullptr);
        if (straggler == nullptr || is_overdue) {
          return straggler == nullptr;
        }
      }
      if (may_sleep) {
        sleep(*straggler, limit);
      } else {
        spin_then_fence(*straggler);
      }
    }
  }

 private:
  enum class fence : std::uint8_t { not_tried, done, refused };

  /// About what the heavy fence costs, which a mutator that is on a processor usually beats.
  static constexpr nanoseconds spin_length = 5 * microsecond;

  void watch(locked_world& world, context* target) noexcept {
    if (me_.target != nullptr) {
      world->watchers.remove(me_);
    }
    me_.target = target;
    if (target != nullptr) {
      world->watchers.push_back(me_);
    }
  }

  void spin_then_fence(const context& straggler) noexcept {
    while (process().processors.are_several() && platform::now() < started_ + spin_length) {
      const std::uint32_t state = straggler.runtime.state.load(arch::relaxed);
      if (state == run_state::in_region) {
        break;
      }
      if (state != run_state::running) {
        return;
      }
      arch::cpu::pause();
    }
    // Partner of the compiler fence in may_carry_on_unfenced.
    fence_ = fence_all_threads() ? fence::done : fence::refused;
    if (fence_ == fence::refused) {
      const locked_world world;
      process().contexts.for_each(require_fences);
    }
  }

  void sleep(const context& straggler, const deadline& limit) noexcept {
    // Nobody says that a straggler has exited, nor, without the fence, that it entered a region.
    const nanoseconds length =
        fence_ == fence::done ? platform::limits.abandonment_check : millisecond;
    sleep_until(*me_.self, earlier(limit.next_check(), platform::now() + length));
    if (fence_ == fence::refused && !has_complained_ && platform::now() > started_ + second &&
        straggler.runtime.state.load(arch::relaxed) == run_state::in_region) {
      has_complained_ = true;
      report({failure_cause::fence_refused, nullptr,
              "a thread cannot be stopped until it leaves its safe_region: the system now refuses "
              "the process-wide fence (call objmon::disable_bias() before entering a sandbox)"});
    }
    if (!has_complained_ && me_.self->blocks(straggler) && platform::now() >= started_ + second &&
        straggler.runtime.state.load(arch::relaxed) == run_state::running) {
      has_complained_ = true;
      report({failure_cause::safepoint_timeout, nullptr,
              "a suspended mutator fiber cannot stop, because the caller blocks its thread: put a "
              "safe_region around the suspension, or ask from a fiber that has a parker"});
    }
  }

  watcher me_;
  nanoseconds started_ = platform::now();
  fence fence_ = fence::not_tried;
  bool has_complained_ = false;
};

}  // namespace objmon::detail
