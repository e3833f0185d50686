// The order in which each queue policy serves threads, and who may overtake them.
#include <sys/resource.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <sstream>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "behaviour/common.hpp"
#include "support/any_monitor.hpp"

namespace behaviour {
namespace {

/// The caller holds the monitor while named threads line up. Nobody barges.
class line_up {
 public:
  explicit line_up(any_monitor& monitor) : monitor_{monitor} {}

  void add_waiter(char name, int nice = 0) {
    threads_.push_back(start_waiter(monitor_, [this, name, nice] { visit(name, nice, true); }));
  }

  void add_entrant(char name, int nice = 0) {
    threads_.push_back(start_entrant(monitor_, [this, name, nice] { visit(name, nice, false); }));
  }

  std::string unlock_and_watch() {
    monitor_.unlock();
    threads_.clear();
    return order_;
  }

 private:
  void visit(char name, int nice, bool waits) {
    const auto self = static_cast<id_t>(gettid());
    expect(setpriority(PRIO_PROCESS, self, getpriority(PRIO_PROCESS, self) + nice) == 0);
    const std::scoped_lock hold{monitor_};
    if (waits) {
      monitor_.wait();
    }
    order_ += name;
  }

  any_monitor& monitor_;
  std::string order_;
  std::vector<std::jthread> threads_;
};

/// A, B and C wait, then X and Y block; the owner notifies all three and unlocks.
std::string wake_order(any_monitor& monitor, notify_kind kind) {
  line_up threads{monitor};
  for (const char name : {'A', 'B', 'C'}) {
    threads.add_waiter(name);
  }
  monitor.lock();
  threads.add_entrant('X');
  threads.add_entrant('Y');
  while (monitor.queued().waiters != 0) {
    monitor.notify(kind);
    await_entrants(monitor, 5 - monitor.queued().waiters);
  }
  return threads.unlock_and_watch();
}

template <class Queue>
using monitor_with = erased_monitor<basic_object_monitor<Queue, spin::none, bias::none>>;

template <class Queue>
std::string wake_order(notify_kind kind = notify_kind::all) {
  monitor_with<Queue> monitor;
  return wake_order(monitor, kind);
}

/// The default queue's hooks. With its patience, a thread that woke late would be passed over.
struct patient_barging : queue::barging {
  static constexpr nanoseconds patience = forever;
};

TEST_CASE("single-line queues serve in order of arrival, or in reverse") {
  CHECK(wake_order<patient_barging>(notify_kind::one) == "XYABC");
  CHECK(wake_order<queue::fifo>() == "XYABC");
  CHECK(wake_order<queue::priority>() == "XYABC");
  CHECK(wake_order<queue::lifo>() == "CBAYX");
}

TEST_CASE("queue::hotspot follows each QMode") {
  CHECK(wake_order<queue::hotspot<0, 1>>() == "ABCYX");
  CHECK(wake_order<queue::hotspot<1, 1>>() == "ABCXY");
  CHECK(wake_order<queue::hotspot<2, 1>>() == "YXABC");
  CHECK(wake_order<queue::hotspot<3, 1>>() == "ABCYX");
  CHECK(wake_order<queue::hotspot<4, 1>>() == "YXABC");
}

TEST_CASE("queue::hotspot follows each notify policy") {
  CHECK(wake_order<queue::hotspot<0, 0>>() == "CBAYX");
  CHECK(wake_order<queue::hotspot<0, 2>>() == "CBAYX");
  CHECK(wake_order<queue::hotspot<0, 3>>() == "YXABC");
  CHECK(wake_order<queue::hotspot<0, 0>>(notify_kind::one) == "CBAYX");
  CHECK(wake_order<queue::hotspot<>>(notify_kind::one) == "ACBYX");
}

TEST_CASE("only notify policy 4 sends a waiter back to compete as a newcomer") {
  basic_object_monitor<queue::hotspot<0, 4>, halting_spin> monitor;
  halting_spin::halt halt{spin_phase::entering};
  const std::jthread waiter = start_waiter(monitor, [&] {
    monitor_locker lock{monitor};
    halting_spin::planned = &halt;
    CHECK(lock.wait_for(1h) == wait_status::notified);
  });
  monitor_locker lock{monitor};
  lock.notify_one();
  halt.reached.await();
  CHECK(monitor.queued().entrants == 0);
  halt.resume.set();
}

/// The threads' names in the order picked, where `arrivals` has a '.' for each unlock.
template <class Queue>
std::string picks(std::string_view arrivals) {
  std::vector<waiter> threads(arrivals.size());
  entry_queue queue;
  std::string order;
  for (std::size_t index = 0; index < arrivals.size(); ++index) {
    if (arrivals[index] != '.') {
      Queue::arrive(queue, threads[index]);
      continue;
    }
    waiter& next = Queue::pick(queue);
    queue.remove(next);
    order += arrivals[static_cast<std::size_t>(&next - threads.data())];
  }
  return order;
}

TEST_CASE("QModes that agree on one batch of arrivals differ on several") {
  CHECK(picks<queue::hotspot<0>>("ABC.D.E...") == "CBAED");
  CHECK(picks<queue::hotspot<3>>("ABC.D.E...") == "CBADE");

  // QMode 2 leaves the older arrival on the stack, ahead of the notified waiter; 4 has drained it.
  const auto after_a_notify = []<class Queue>(Queue) {
    waiter first;
    waiter second;
    waiter notified;
    entry_queue queue;
    Queue::arrive(queue, first);
    Queue::arrive(queue, second);
    queue.remove(Queue::pick(queue));
    Queue::notified(queue, notified, notify_kind::all);
    return &Queue::pick(queue) == &notified;
  };
  CHECK_FALSE(after_a_notify(queue::hotspot<2, 3>{}));
  CHECK(after_a_notify(queue::hotspot<4, 3>{}));
}

TEST_CASE("queue::priority serves the least nice first, notified waiters included" *
          doctest::skip(getpriority(PRIO_PROCESS, 0) > 15) *
          doctest::description("needs a nice level of 15 or less")) {
  monitor_with<queue::priority> monitor;
  line_up threads{monitor};
  threads.add_waiter('A', 2);
  monitor.lock();
  threads.add_entrant('W', 3);
  threads.add_entrant('X', 1);
  threads.add_entrant('Y', 0);
  threads.add_entrant('Z', 1);
  monitor.notify_one();
  CHECK(threads.unlock_and_watch() == "YXZAW");
}

struct overtaking {
  bool at_first = false;
  bool after_a_millisecond = false;
  bool is_reserved_then = false;
};

/// Whether the owner can unlock and relock while the one entrant is halted.
template <class Queue>
overtaking overtaking_under() {
  halting_monitor<Queue, bias::none> monitor;
  halting_spin::halt queued{spin_phase::queued};
  halting_spin::halt beaten{spin_phase::succeeding};
  monitor.lock();
  const std::jthread entrant{[&] {
    halting_spin::planned = &queued;
    halting_spin::then = &beaten;
    lock_and_unlock(monitor);
  }};
  queued.reached.await();
  monitor.unlock();
  overtaking can{.at_first = monitor.try_lock()};
  std::this_thread::sleep_for(1ms);
  queued.resume.set();
  if (can.at_first) {
    beaten.reached.await();
    monitor.unlock();
    can.is_reserved_then = detail::monitor_access::word(monitor).load().reserved();
    can.after_a_millisecond = monitor.try_lock() && monitor.try_unlock();
  }
  beaten.resume.set();
  return can;
}

TEST_CASE("a running thread overtakes the default queue only until its head has waited 1 ms") {
  const overtaking can = overtaking_under<object_monitor::policies::queue>();
  CHECK(can.at_first);
  CHECK(can.is_reserved_then);  // The models show that it is honoured until its lease lapses.
}

TEST_CASE("strict queues are never overtaken, and unfair ones always can be") {
  CHECK_FALSE(overtaking_under<queue::fifo>().at_first);
  CHECK_FALSE(overtaking_under<queue::priority>().at_first);
  CHECK(overtaking_under<queue::lifo>().after_a_millisecond);
  CHECK(overtaking_under<queue::hotspot<>>().after_a_millisecond);
}

// The build runs this with the path of WakeOrder.java, where it finds a JDK.
TEST_CASE("queue::hotspot beside the installed JDK" * doctest::skip()) {
  const child_result java =
      in_child_process([] { execlp("java", "java", WAKE_ORDER_JAVA, nullptr); });
  REQUIRE_MESSAGE(java.succeeded(), java);
  int release = 0;
  std::string by_notify;
  std::string by_notify_all;
  std::istringstream{java.output.substr(java.output.rfind("JDK") + 3)} >> release >> by_notify >>
      by_notify_all;
  const std::string ours = wake_order<queue::hotspot<>>(notify_kind::one);
  const std::string ours_all = wake_order<queue::hotspot<>>(notify_kind::all);
  MESSAGE("three notifies: JDK ", release, " wakes ", by_notify, ", queue::hotspot<> ", ours);
  MESSAGE("notifyAll: JDK ", release, " wakes ", by_notify_all, ", queue::hotspot<> ", ours_all);

  // JDK 25 has a single list. Before it, notifyAll is the one difference from the JDK 7 rules that
  // the policy follows: it has become a series of notifies.
  const std::string expected = release < 25 ? ours : wake_order<queue::fifo>();
  CHECK(by_notify == expected);
  CHECK(by_notify_all == expected);
}

}  // namespace
}  // namespace behaviour
