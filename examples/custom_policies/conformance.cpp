// Runs the two policies through the conformance suite, and checks what is special about each.
#include <cstdint>
#include <thread>
#include <vector>

#include <boost/test/unit_test.hpp>

#include <objmon/objmon.hpp>

#include "conformance/enrol.hpp"
#include "earliest_deadline.hpp"
#include "support/spins.hpp"
#include "support/states.hpp"
#include "yield_when_late.hpp"

using patient_monitor = objmon::basic_object_monitor<yield_when_late>;
using frame_monitor = objmon::basic_object_monitor<earliest_deadline, yield_when_late>;

const conformance::enrol<patient_monitor, frame_monitor> enrolled;

BOOST_AUTO_TEST_CASE(the_earliest_deadline_is_served_first) {
  frame_monitor monitor;
  std::vector<std::int64_t> served;
  std::vector<std::jthread> threads;
  monitor.lock();
  for (const std::int64_t frame : {7, 3, 9, 5}) {
    threads.push_back(support::start_entrant(monitor, [&, frame] {
      earliest_deadline::due_frame = frame;
      const objmon::mutex_locker lock{monitor};
      served.push_back(frame);
    }));
  }
  monitor.unlock();
  threads.clear();
  BOOST_TEST(served == (std::vector<std::int64_t>{3, 5, 7, 9}));
}

BOOST_AUTO_TEST_CASE(the_spin_lengthens_after_a_success) {
  support::spin_bench<yield_when_late> bench;
  const support::spin_trace first = bench.fail();
  BOOST_TEST(first.yields == 1U);
  bench.succeed_after(5);
  BOOST_TEST(bench.fail().pauses.size() > first.pauses.size());
}
