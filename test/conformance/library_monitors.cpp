// The library's own candidates. The build compiles this file once for each SHARD of SHARDS.
#include <cstddef>
#include <cstdint>

#include <objmon/objmon.hpp>
#include <objmon/stateful/queue_numa.hpp>

#include "conformance/enrol.hpp"
#include "conformance/pairwise.hpp"

namespace conformance {

struct bias_class;

/// Puts threads on three nodes, whatever the machine has.
struct scattered {
  static std::uint32_t numa_node() noexcept { return objmon::detail::current_context().id % 3U; }
};

namespace {

using namespace objmon;

// A new policy, or a new family, needs only to be named here. The bias policies are set to grant
// at every chance, so that the checks meet revocations.
// clang-format off
using every_policy = pairwise<
    spin::adaptive, spin::none, spin::fixed<50>, spin::backoff<100, 5'000>, spin::hotspot,
    queue::barging, queue::fifo, queue::lifo, queue::priority, queue::priority_inherit,
    queue::hotspot<>,
    inflate::after_spin, inflate::on_contention, inflate::always, inflate::never,
    bias::earned<3>, bias::eager<bias_class, 20, 1'000'000'000>, bias::none,
    recursion::allowed, recursion::forbidden,
    waiting::allowed, waiting::forbidden,
    header::none, header::hash_and_age,
    ordering::acquire_release, ordering::fenced,
    safepoint_check::per_call, safepoint_check::always, safepoint_check::never>;
// clang-format on

using covering = every_policy::monitors;
static_assert(covers_every_pair<covering>(every_policy{}));
static_assert(!covers_every_pair<mp::mp_pop_back<covering>>(every_policy{}));

// Notified waiters take a way of their own under queue::hotspot<2, 4>, and queue::numa has state.
using candidates =
    mp::mp_push_back<covering, object_monitor, mutex, java_monitor, vm_monitor<ranks::safepoint>,
                     shared_monitor, basic_object_monitor<queue::hotspot<2, 4>>,
                     basic_object_monitor<queue::numa<2, 100 * microsecond, scattered>>>;

constexpr std::size_t start_of(std::size_t shard) {
  return mp::mp_size<candidates>::value * shard / SHARDS;
}

using this_shard = mp::mp_drop_c<mp::mp_take_c<candidates, start_of(SHARD + 1)>, start_of(SHARD)>;

const mp::mp_rename<this_shard, enrol> enrolled;

}  // namespace
}  // namespace conformance
