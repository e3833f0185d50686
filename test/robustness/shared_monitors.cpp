// The types on which the random programs and the soak try shared mode and conditional sections.
#include <objmon/objmon.hpp>

#include "robustness/shared_candidates.hpp"

namespace robustness {
namespace {

using namespace objmon;

const enrol_modes<object_monitor, shared_monitor, shared_mutex,
                  basic_object_monitor<sharing::allowed, queue::fifo>,
                  basic_object_monitor<sharing::allowed, bias::none, spin::none>>
    enrolled;

}  // namespace
}  // namespace robustness
