// Compiled once for each policy that the lab is asked for, which arrives as BENCH_POLICIES.
#include <boost/preprocessor/stringize.hpp>

#include "contestants/monitor.hpp"
#include "contestants/own_policies.hpp"

namespace objmon {
namespace {

using contestant = basic_object_monitor<BENCH_POLICIES>;

const bench::at_start enter{[] {
  bench::enter_monitor<contestant>(BOOST_PP_STRINGIZE(BENCH_POLICIES), bench::role::policy);
}};

}  // namespace
}  // namespace objmon
