// What ranks cost: as proofs alone, and with the run-time check.
#include <source_location>

#include <objmon/objmon.hpp>

#include "workloads/locking.hpp"

namespace bench {
namespace {

using objmon::object_monitor;
using objmon::detail::call_site;
using objmon::detail::checking;
using ranked_monitor = objmon::basic_object_monitor<objmon::rank<20>>;

template <class Monitor>
[[gnu::noinline]] void by_members(counter<Monitor>& target) {
  target.mutex.lock();
  ++target.count;
  target.mutex.unlock();
}

// The last argument is the one that OBJMON_CHECK_RANKS sets by default.
template <checking Checks>
[[gnu::noinline]] void by_locker(counter<ranked_monitor>& target) {
  const objmon::may_lock<20> proof = objmon::assume_no_locks;
  const objmon::mutex_locker<ranked_monitor, objmon::may_lock<20>> hold{
      target.mutex, proof, call_site::here(std::source_location::current(), Checks)};
  ++target.count;
}

// Drops the list of holds afterwards, or the other contestants' unlocks would look at it.
void checked(benchmark::State& state, const shape& size) {
  uncontended<ranked_monitor, by_locker<checking::full>>(state, size);
  objmon::detail::current_context().ranks = nullptr;
}

const add_row added{{
    .name = "ranks",
    .title = "One thread, through a call, with a ranked locker",
    .target = 0.95,
    .contestants =
        {
            {"ranked locker", role::subject, uncontended<ranked_monitor, by_locker<checking::off>>},
            {"unranked members", role::peer,
             uncontended<object_monitor, by_members<object_monitor>>},
            {"ranked members", role::reference,
             uncontended<ranked_monitor, by_members<ranked_monitor>>},
            {"with the run-time check", role::reference, checked},
        },
}};

}  // namespace
}  // namespace bench
