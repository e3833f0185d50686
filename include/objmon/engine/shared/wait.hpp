// A reader's wait. It leaves the monitor's word alone, so once notified it locks afresh.
#pragma once

#include <cstdint>

#include <objmon/core/deadline.hpp>
#include <objmon/core/queue/locked_record.hpp>
#include <objmon/core/queue/park.hpp>
#include <objmon/core/queue/safepoint_gate.hpp>
#include <objmon/core/queue/wait.hpp>
#include <objmon/core/queue/wait_set.hpp>
#include <objmon/core/spin/run.hpp>
#include <objmon/engine/shared/leave.hpp>
#include <objmon/engine/shared/read.hpp>
#include <objmon/engine/tiered/succession.hpp>

namespace objmon::detail {

inline void leave_one_level(context& self, lock_word& word) noexcept {
  reader_table& own = *self.reader.table();
  leave(own, word, own_share(own, word));
}

/// What a wait needs of a hold_tracker.
struct reader_levels {
  static std::uint32_t flatten(context& self, lock_word& word) noexcept {
    const std::uint32_t extra = own_share(*self.reader.table(), word).levels - 1;
    for (std::uint32_t level = 0; level < extra; ++level) {
      leave_one_level(self, word);
    }
    return extra;
  }

  static void set_extra_levels(context& self, lock_word& word, std::uint32_t extra) noexcept {
    reader_table& own = *self.reader.table();
    for (std::uint32_t level = 0; level < extra; ++level) {
      (void)try_enter_again(own, word, own_share(own, word));
    }
  }
};

/// core/queue/wait.hpp has the contract.
template <class Algorithm>
class waiting_reader {
 public:
  waiting_reader(context& self, const monitor_ref& monitor, wait_request& request) noexcept
      : me_{self, monitor.word, discipline_for<Algorithm>, monitor.embedded},
        gate_{self, monitor.mode},
        monitor_{monitor},
        request_{request} {
    me_.is_reader = true;
    describe_wait(me_, request);
  }

  /// It joins while it still reads, so no writer's notification can come in between.
  [[nodiscard]] bool join_wait_set() noexcept {
    if (locked_record inflated{me_.word}; !try_join_wait_set(inflated, me_, request_.condition)) {
      return false;
    }
    leave_one_level(me_.self, *me_.word);
    return true;
  }

  [[nodiscard]] bool await_and_reacquire() noexcept {
    const auto is_woken = [this] { return me_.is_woken() || is_raised(request_.interrupt); };
    gate_.enter();
    if (!local_spin<spin>(me_, spin_phase::waiting, 0, request_.limit, is_woken).was_woken) {
      park(me_, request_.limit, forever, is_woken);
      remember_waking<spin>(me_.self, *me_.word);
    }
    const bool notified = !try_leave_wait_set(*locked_record{me_.word}, me_, request_.condition);
    me_.self.set_activity(activity::entering, me_.word);
    gate_.await_exit();
    {
      // The node stays until it reads again, or the monitor would seem to be out of use meanwhile.
      const locked_record inflated{me_.word};
      me_.where = wait_node::place::observing;
    }
    if (!try_read_slow<Algorithm>(*me_.word)) {
      (void)read_contended<Algorithm>(monitor_, deadline::never());
    }
    locked_record{me_.word}.detach(me_);
    return notified;
  }

 private:
  using spin = typename Algorithm::spin;

  node_for<typename Algorithm::queue> me_;
  safepoint_gate gate_;
  const monitor_ref& monitor_;
  wait_request& request_;
};

}  // namespace objmon::detail
