// What ranks cost: as proofs alone, and with the run-time check.
#include "rows/ranks.hpp"

namespace bench {
namespace {

using objmon::object_monitor;

template <class Monitor>
[[gnu::noinline]] void by_members(counter<Monitor>& target) {
  target.mutex.lock();
  ++target.count;
  target.mutex.unlock();
}

[[gnu::noinline]] void by_locker(counter<ranked_monitor>& target) {
  increment_by_locker(target, objmon::assume_no_locks);
}

// Drops the list of holds afterwards, or the other contestants' unlocks would look at it.
void checked(benchmark::State& state, const shape& size) {
  uncontended<ranked_monitor, by_checked_locker>(state, size);
  objmon::detail::current_context().ranks.held = nullptr;
}

const add_row added{{
    .name = "ranks",
    .title = "One thread, through a call, with a ranked locker",
    .target = 0.95,
    .contestants =
        {
            {"ranked locker", role::subject, uncontended<ranked_monitor, by_locker>},
            {"unranked members", role::reference,
             uncontended<object_monitor, by_members<object_monitor>>},
            {"ranked members", role::peer, uncontended<ranked_monitor, by_members<ranked_monitor>>},
            {"with the run-time check", role::reference, checked},
        },
}};

}  // namespace
}  // namespace bench
