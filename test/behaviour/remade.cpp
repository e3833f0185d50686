// A monitor that is zeroed while it is held is a fresh one, whatever the old hold was like.
#include <memory>
#include <vector>

#include "behaviour/common.hpp"

namespace behaviour {
namespace {

/// Past what the word can count.
constexpr int very_deep = 5'000;

template <class Monitor>
void lock_times(Monitor& monitor, int levels) {
  for (int level = 0; level < levels; ++level) {
    monitor.lock();
  }
}

/// Each check starts from a hold that `leave_held` makes and a constructor wipes out. It runs on a
/// thread of its own, which exits with the traces.
template <class Monitor, class LeaveHeld>
void check_is_fresh(LeaveHeld leave_held) {
  const auto after_remaking = [&](auto check) {
    on_another_thread([&] {
      Monitor monitor;
      leave_held(monitor);
      std::construct_at(&monitor);
      check(monitor);
    });
  };
  after_remaking([](Monitor& monitor) {
    CHECK_FALSE(monitor.held_by_caller());
    CHECK_FALSE(monitor.in_use());
    CHECK_FALSE(monitor.try_unlock());
  });
  after_remaking([](Monitor& monitor) {
    const held_elsewhere holder{monitor};
    CHECK_FALSE(monitor.held_by_caller());
    CHECK_FALSE(monitor.try_unlock());
    CHECK_FALSE(monitor.try_lock());
  });
  for (const int levels : {1, 2, very_deep}) {
    after_remaking([levels](Monitor& monitor) {
      lock_times(monitor, levels);
      CHECK_FALSE(is_free_for_others(monitor));
      CHECK(unlock_fully(monitor) == levels);
      CHECK(is_free_for_others(monitor));
    });
  }
}

using inheriting_monitor = basic_object_monitor<queue::priority_inherit>;

TEST_CASE_TEMPLATE("a monitor that is remade while held is fresh", Monitor, biased_monitor,
                   thin_monitor, inheriting_monitor) {
  for (const int levels : {1, 2, very_deep}) {
    CAPTURE(levels);
    check_is_fresh<Monitor>([levels](Monitor& monitor) { lock_times(monitor, levels); });
  }
}

TEST_CASE("so is one that had no slot for its depth") {
  for (const int levels : {2, very_deep}) {
    CAPTURE(levels);
    check_is_fresh<thin_monitor>([levels](thin_monitor& monitor) {
      // Far more nested holds than there are slots.
      std::vector<thin_monitor> others(2'000);
      for (thin_monitor& each : others) {
        lock_times(each, 2);
      }
      lock_times(monitor, levels);
      CHECK(detail::monitor_access::word(monitor).load().flagged());
      for (thin_monitor& each : others) {
        CHECK(unlock_fully(each) == 2);
      }
    });
  }
}

TEST_CASE("a default monitor that is zeroed under a biased hold can earn a bias again") {
  on_another_thread([] {
    object_monitor monitor;
    make_biased(monitor);
    monitor.lock();
    std::construct_at(&monitor);
    make_biased(monitor);
    CHECK(is_free_for_others(monitor));
  });
}

}  // namespace
}  // namespace behaviour
