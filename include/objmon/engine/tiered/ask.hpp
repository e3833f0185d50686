// How a spinner gets the lock from a holder that would take it straight back.
//
// It marks the word wanted, and whoever next finds it free and wanted waits a moment. That fails
// behind very short holds: the processor has read the word for the unlock before the mark arrives,
// so every unlock overwrites it. A spinner that loses a mark therefore makes a wake request too.
// Each unlock then looks for sleepers, and meanwhile the lock is free.
//
// Both are only hints. Nothing but the spinner's wait depends on them.
#pragma once

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/process/process.hpp>
#include <objmon/core/spin/brief.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/word.hpp>

namespace objmon::detail {

/// For the length of one spin.
class asker {
 public:
  asker() = default;
  asker(const asker&) = delete;
  asker& operator=(const asker&) = delete;
  ~asker() { cancel_wake_request(); }

  /// Comes before each poll that is to ask. False if that poll must not.
  [[nodiscard]] bool prepare(const lock_word& word) noexcept {
    const word_value seen = word.load();
    if (seen.reserved()) {
      return false;  // The successor may take it, and has no need to ask.
    }
    if (has_asked_ && seen.is(tag::thin) && !seen.flagged() && seen.owner() != holder_) {
      insist(word, seen.owner());
    }
    has_asked_ = true;
    return true;
  }

 private:
  OBJMON_OUT_OF_LINE void insist(const lock_word& word, context_id holder) noexcept {
    cancel_wake_request();
    forks_ = process().forks;
    holder_ = holder;
    if (context* found = process().contexts.find(holder)) {
      asked_ = &found->slot_for(&word);
      asked_->wake_requests.fetch_add(1, arch::relaxed);
    }
  }

  void cancel_wake_request() noexcept {
    // The child of a fork has forgotten it already.
    if (asked_ != nullptr && forks_ == process().forks) {
      asked_->wake_requests.fetch_sub(1, arch::relaxed);
    }
    asked_ = nullptr;
  }

  bool has_asked_ = false;
  context_id holder_ = 0;
  std::uint32_t forks_ = 0;
  slot* asked_ = nullptr;
};

[[nodiscard]] inline bool is_free_and_wanted(const lock_word& word) noexcept {
  const word_value seen = word.load();
  return seen.is(tag::free) && seen.is_wanted();
}

/// Leaves a wanted lock to whoever asked for it, which is running and takes it within a few cache
/// misses. A caller that may wait also sits out a short hold, so that its spin policy does not take
/// an occasional visit for a rival's turn.
OBJMON_OUT_OF_LINE inline void defer_to_asker(const lock_word& word, bool may_wait) noexcept {
  spin_briefly([&] {
    const word_value seen = word.load();
    return seen.is(tag::free) ? !seen.is_wanted() : !may_wait;
  });
}

}  // namespace objmon::detail
