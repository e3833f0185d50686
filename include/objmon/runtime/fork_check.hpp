// Lets an object that the process's state does not list repair itself in the child of a fork.
#pragma once

#include <cstdint>

#include <objmon/core/process/process.hpp>
#include <objmon/util/scoped_hold.hpp>

namespace objmon::detail {

class fork_check {
 public:
  /// Comes before each use of the object. The repair runs once after each fork, under the
  /// registry's lock, and also on the first use of an object that was made in a child.
  template <class Repair>
  void run(Repair repair) noexcept {
    process_state& state = process();
    if (state.forks == 0) {
      return;
    }
    const scoped_hold hold{state.contexts.lock};
    if (forks_ != state.forks) {
      repair();
      forks_ = state.forks;
    }
  }

 private:
  std::uint32_t forks_ = 0;
};

}  // namespace objmon::detail
