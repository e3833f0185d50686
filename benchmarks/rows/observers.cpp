// What observers add to an uncontended lock and unlock.
#include <objmon/diagnostics.hpp>
#include <objmon/profile/profiler.hpp>

#include "workloads/locking.hpp"

namespace bench {
namespace {

using objmon::trace_recorder;

template <class Bias, class... Observers>
using observed = objmon::basic_object_monitor<Bias, objmon::observe<Observers...>>;

template <class Monitor>
constexpr workload_function timed = uncontended<Monitor, increment_by_call<Monitor>>;

// Each operation records two events.
template <class Monitor>
void recorded(benchmark::State& state, const shape& size) {
  require(trace_recorder::start(), "the recorder starts");
  timed<Monitor>(state, size);
  require(trace_recorder::stop().size() != 0, "events are recorded");
}

template <class Bias>
add_row observers_row(const char* name, const char* title) {
  return add_row{{
      .name = name,
      .title = title,
      .target = 1 / 1.1,
      .contestants =
          {
              {"counters", role::subject, timed<observed<Bias, objmon::counters>>},
              {"no observer", role::peer, timed<observed<Bias>>},
              {"usdt", role::reference, timed<observed<Bias, objmon::usdt>>},
              {"recorder off", role::reference, timed<observed<Bias, trace_recorder>>},
              {"recorder on", role::reference, recorded<observed<Bias, trace_recorder>>},
          },
  }};
}

const add_row biased =
    observers_row<objmon::bias::earned<>>("observers", "One thread, through a call, observed");
const add_row thin = observers_row<objmon::bias::none>(
    "observers_thin", "One thread, through a call, observed, without bias");

// The profiler may add 3 ns. A target is a ratio, so it is given for the thin pair, of about 6 ns.
template <class Bias>
add_row profile_row(const char* name, const char* title, double target) {
  using profiled = observed<Bias, objmon::counters, objmon::profiler>;
  return add_row{{
      .name = name,
      .title = title,
      .target = target,
      .contestants =
          {
              {"OBJMON_PROFILE", role::subject, timed<profiled>},
              {"no observer", role::peer, timed<observed<Bias>>},
          },
  }};
}

const add_row profiled_biased =
    profile_row<objmon::bias::earned<>>("profile", "One thread, through a call, profiled", 0);
const add_row profiled_thin = profile_row<objmon::bias::none>(
    "profile_thin", "One thread, through a call, profiled, without bias", 6.0 / 9);

}  // namespace
}  // namespace bench
