// The worst case for earned bias: every object changes hands as soon as it has earned one.
#include <objmon/objmon.hpp>

#include "workloads/locking.hpp"

namespace bench {
namespace {

using objmon::object_monitor;
using unbiased_monitor = objmon::basic_object_monitor<objmon::bias::none>;

// Where the system has no process-wide fence, no streak is long enough; the limit stands in.
int measure_streak_that_earns_bias() {
  constexpr int limit = 100'000;
  object_monitor monitor;
  int streak = 0;
  for (; streak < limit && monitor.state() != objmon::lock_state::biased; ++streak) {
    const objmon::mutex_locker hold{monitor};
  }
  return streak;
}

template <class Monitor>
void churn(benchmark::State& state, const shape& size) {
  static const int streak = measure_streak_that_earns_bias();
  shape hostile = size;
  // With no uses to spare, hardly any object earns a bias again after its first revocation.
  hostile.uses = streak + 64;
  handover<Monitor>(state, hostile);
}

const add_row added{{
    .name = "bias-churn",
    .title = "Objects that change hands as soon as they have earned a bias",
    .target = 0.91,
    .size = {.threads = 2, .locks = 256},
    .run_length = 5,  // Grants come in bursts, and a usual run falls between two of them.
    .contestants = {{"objmon", role::subject, churn<object_monitor>},
                    {"without bias", role::peer, churn<unbiased_monitor>}},
}};

}  // namespace
}  // namespace bench
