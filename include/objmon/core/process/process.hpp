// The one way to the state that the threads of a process share.
#pragma once

#include <objmon/arch/compiler.hpp>
#include <objmon/core/process/bucket.hpp>
#include <objmon/core/process/fork.hpp>
#include <objmon/core/process/state.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

/// Comes before any use of what a fork leaves stale: the state, or a part of a context.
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

/// These do not catch up with a fork, which whoever locks the bucket must.
OBJMON_INLINE bucket& bucket_for(const lock_word* word) noexcept {
  auto& buckets = platform::process_wide<process_state>().buckets;
  return buckets[lock_word::index_of(word, platform::limits.buckets)];
}

inline bucket& inheriting_bucket_for(const lock_word* word) noexcept {
  auto& buckets = platform::process_wide<process_state>().inheriting_buckets;
  return buckets[lock_word::index_of(word, process_state::inheriting_count)];
}

}  // namespace objmon::detail
