// Runs every check on every enrolled type. `-- MILLISECONDS` sets the length of each stress check.
#include <chrono>
#include <deque>
#include <memory>
#include <span>
#include <string>

#include <boost/core/demangle.hpp>
#include <boost/test/unit_test.hpp>

#include "conformance/contracts.hpp"
#include "conformance/enrol.hpp"
#include "conformance/locking.hpp"
#include "conformance/trial.hpp"
#include "conformance/waiting.hpp"
#include "support/threads.hpp"

namespace conformance {
namespace {

namespace utf = boost::unit_test;

std::deque<candidate>& candidates() {
  static std::deque<candidate> enrolled;
  return enrolled;
}

/// Boost.Test would replace the punctuation with underscores.
std::string name_of(const candidate& type) {
  std::string name = boost::core::demangle(type.type->name());
  const auto replace = [&name](const std::string& from, const std::string& to) {
    for (auto at = name.find(from); at != std::string::npos; at = name.find(from, at)) {
      name.replace(at, from.size(), to);
    }
  };
  replace("objmon::", "");
  replace("::", ".");
  replace(", ", "|");
  return name;
}

std::chrono::milliseconds stress_time() {
  const auto& master = utf::framework::master_test_suite();
  return std::chrono::milliseconds{master.argc > 1 ? std::stoi(master.argv[1]) : 15};
}

/// Every check's monitor is at the same address, where the revocations of earlier checks would keep
/// it from earning a bias for many seconds.
void forget_earlier_monitors() {
  using namespace objmon::detail;
  process().for_each_bucket([](bucket& each) { std::construct_at(&each.ban); });
  if (has_part(part::histories)) {
    std::construct_at(&shared_part<monitor_histories>());
  }
}

void run(const check& one, const candidate& type, support::wait_set set) {
  forget_earlier_monitors();
  const auto monitor = type.make(set);
  one.run({*monitor, type.can, type, stress_time()});
  BOOST_TEST(!monitor->in_use());
  BOOST_TEST(monitor->try_lock());
  BOOST_TEST(monitor->try_unlock());
}

template <class Hooks>
void add_contract(utf::test_suite& parent, const char* family, const Hooks& hooks) {
  const auto body = [&hooks] {
    const std::string& fault = broken_contract(hooks);
    BOOST_TEST(fault.empty(), "broken contract: " << fault);
  };
  parent.add(BOOST_TEST_CASE_NAME(body, family));
}

utf::test_suite* contracts_of(const candidate& type) {
  auto* suite = BOOST_TEST_SUITE("contracts");
  add_contract(*suite, "spin", *type.hooks.spin);
  add_contract(*suite, "queue", *type.hooks.queue);
  add_contract(*suite, "inflate", *type.hooks.inflate);
  add_contract(*suite, "bias", *type.hooks.bias);
  return suite;
}

/// They are skipped if a contract is broken, since they could then hang or crash.
void add_checks(utf::test_suite& parent, const char* name, std::span<const check> checks,
                const candidate& type, support::wait_set set) {
  const auto timeout =
      std::chrono::ceil<std::chrono::seconds>(2 * support::patience + stress_time());
  auto* suite = BOOST_TEST_SUITE(name);
  for (const check& one : checks) {
    const auto body = [one, &type, set] { run(one, type, set); };
    suite->add(BOOST_TEST_CASE_NAME(body, one.name), 0, static_cast<unsigned>(timeout.count()));
  }
  suite->depends_on(&utf::framework::get<utf::test_suite>(parent.get("contracts")));
  parent.add(suite);
}

bool build_suite() {
  utf::framework::master_test_suite().p_name.value = "conformance";
  for (const candidate& type : candidates()) {
    auto* suite = BOOST_TEST_SUITE(name_of(type));
    suite->add(contracts_of(type));
    add_checks(*suite, "locking", locking::all, type, support::wait_set::own);
    if (type.can.waits) {
      add_checks(*suite, "waiting", waiting::all, type, support::wait_set::own);
    }
    if (type.can.queues) {
      add_checks(*suite, "condition", waiting::all, type, support::wait_set::condition);
    }
    utf::framework::master_test_suite().add(suite);
  }
  return true;
}

}  // namespace

void add_candidate(const candidate& entry) {
  candidates().push_back(entry);
}

}  // namespace conformance

int main(int argc, char** argv) {
  return boost::unit_test::unit_test_main(&conformance::build_suite, argc, argv);
}
