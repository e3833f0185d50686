// From the id in a word to its context.
#pragma once

#include <objmon/arch/compiler.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/process/process.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/word.hpp>
#include <objmon/util/scoped_hold.hpp>

namespace objmon::detail {

/// The caller may hold a bucket lock, which rules out the user's handler.
[[noreturn]] OBJMON_COLD inline void abort_on_corrupt(const lock_word& word) noexcept {
  abort_on_failure(failure_of(failure_cause::corrupt_word, &word));
}

/// Words are read with no ordering, so one can be ahead of the registry's count until its lock says
/// otherwise.
OBJMON_COLD inline context& find_owner_locked(const lock_word& word, context_id id) noexcept {
  context_registry& contexts = process().contexts;
  const scoped_hold hold{contexts.lock};
  context* found = contexts.find(id);
  if (found == nullptr) {
    abort_on_corrupt(word);
  }
  return *found;
}

/// `seen` is a value of `word` that is not free.
[[nodiscard]] inline context& owner_of(const lock_word& word, word_value seen) noexcept {
  context* found = process().contexts.find(seen.owner());
  return found != nullptr ? *found : find_owner_locked(word, seen.owner());
}

}  // namespace objmon::detail
