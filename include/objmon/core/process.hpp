// The one way to the state that the threads of a process share.
#pragma once

#include <objmon/arch/compiler.hpp>
#include <objmon/core/fork.hpp>
#include <objmon/core/process_state.hpp>
#include <objmon/core/record.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

/// Comes before any use of what a fork leaves stale: the state, a semaphore, or `context::kernel`.
template <class Port = platform>
OBJMON_INLINE void catch_up_with_fork() noexcept {
  if constexpr (forking_port<Port>) {
    if (Port::may_have_forked()) [[unlikely]] {
      catch_up<Port>();
    }
  }
}

inline process_state& process() noexcept {
  catch_up_with_fork();
  return platform::process_wide<process_state>();
}

inline bucket& bucket_for(const lock_word* word) noexcept {
  return process().buckets[lock_word::index_of(word, platform::limits.buckets)];
}

}  // namespace objmon::detail
