// Where ordering::fenced puts its fences. No run on strongly ordered hardware could show that, so
// this program has the policy write them down instead.
#include <doctest/doctest.h>

#include <chrono>
#include <string>
#include <utility>

#include <objmon/arch/atomic.hpp>

namespace objmon::arch {
namespace {
void note_fence(const char* kind);
}
}  // namespace objmon::arch

// NOLINTBEGIN(readability-identifier-naming): each stands in for the function of its name
#define full_fence() note_fence("full")
#define acquire_fence() note_fence("acquire")
#define release_fence() note_fence("release")
// NOLINTEND(readability-identifier-naming)
#include <objmon/policy/ordering.hpp>
#undef full_fence
#undef acquire_fence
#undef release_fence

#include <objmon/objmon.hpp>

#include "support/states.hpp"

namespace {

using namespace objmon;

basic_object_monitor<ordering::fenced, bias::earned<1>> fenced;
std::string fences;

std::string take_fences() {
  return std::exchange(fences, {});
}

}  // namespace

namespace objmon::arch {
namespace {
void note_fence(const char* kind) {
  fences += kind;
  fences += fenced.held_by_caller() ? "/held " : "/free ";
}
}  // namespace
}  // namespace objmon::arch

TEST_CASE("a fenced monitor fences around every kind of entry and exit, even when biased") {
  support::make_biased(fenced);
  take_fences();
  const std::string pair = "full/free acquire/held release/held ";

  {
    const mutex_locker hold{fenced};
  }
  CHECK(take_fences() == pair);
  CHECK((fenced.try_lock() && fenced.try_unlock()));
  CHECK(take_fences() == pair);
  CHECK((fenced.try_lock_for(std::chrono::seconds{1}) && fenced.try_unlock()));
  CHECK(take_fences() == pair);
  CHECK(fenced.state() == lock_state::biased);

  monitor_locker hold{fenced};
  take_fences();
  hold.wait_for(std::chrono::seconds{0});
  CHECK(take_fences() == "release/held full/held acquire/held ");
  {
    const mutex_unlocker release{hold};
  }
  CHECK(take_fences() == "release/held full/free acquire/held ");
}

TEST_CASE("VM mutexes are fenced, and the default monitor is not") {
  object_monitor plain;
  vm_mutex<ranks::safepoint> vm;
  take_fences();
  support::lock_and_unlock(plain);
  CHECK(take_fences().empty());
  support::lock_and_unlock(vm);
  CHECK(take_fences() == "full/free acquire/free release/free ");
}
