// The default spin policy.
#pragma once

#include <cstdint>

#include <objmon/core/policy_concepts.hpp>
#include <objmon/core/spin_state.hpp>
#include <objmon/platform/time.hpp>

namespace objmon::spin {

struct adaptive {
  using family = objmon::family::spin;

  static spin_step next(spin_state& state) noexcept {
    if (state.elapsed() > 20 * microsecond || !spin_state::multiprocessor()) {
      return spin_step::stop();
    }
    return spin_step::pause(4 * microsecond);
  }

  static void learn(spin_state& /*state*/, spin_outcome /*outcome*/) noexcept {}
};

}  // namespace objmon::spin
