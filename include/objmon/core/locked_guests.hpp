// Access to the guests of one priority-inheriting monitor, under their list's guard.
#pragma once

#include <cstdint>

#include <objmon/core/context.hpp>
#include <objmon/core/guest_list.hpp>
#include <objmon/core/process.hpp>
#include <objmon/core/record.hpp>
#include <objmon/core/waiter.hpp>
#include <objmon/core/word.hpp>

namespace objmon::detail {

inline guest_list& guest_list_for(const lock_word* word) noexcept {
  return process().guest_lists[lock_word::index_of(word, process_state::guest_list_count)];
}

class locked_guests {
 public:
  /// Uses only the address: the monitor itself may be gone.
  explicit locked_guests(const lock_word* word) noexcept
      : word_{word}, list_{guest_list_for(word)} {
    list_.guard.lock();
  }
  locked_guests(const locked_guests&) = delete;
  locked_guests& operator=(const locked_guests&) = delete;
  ~locked_guests() { list_.guard.unlock(); }

  /// These give null where there is no such guest.
  [[nodiscard]] guest* first() const noexcept { return from(list_.guests.front()); }
  [[nodiscard]] guest* after(guest& one) const noexcept { return from(list_.guests.after(one)); }

  [[nodiscard]] waiter_list& wait_set(condition_queue* condition) const noexcept {
    return condition != nullptr ? condition->waiters : list_.wait_sets;
  }

  void admit(guest& thread, inflation_cause cause) const noexcept {
    if (platform::limits.observable && first() == nullptr) {
      note_inflation(cause);
    }
    thread.cause = cause;
    list_.guests.push_back(thread);
    list_.size.set(list_.size.get() + 1);
  }

  void see_out(guest& thread) const noexcept {
    list_.guests.remove(thread);
    list_.size.set(list_.size.get() - 1);
    if (platform::limits.observable && first() == nullptr) {
      note(tallied::deflation);
    }
  }

  /// Wakes at once, since only a thread that is blocked on the mutex lends its priority to the
  /// notifier. Returns how many it woke.
  std::uint32_t notify(waiter_list& waiters, notify_kind kind) const noexcept {
    std::uint32_t woken = 0;
    for (waiter* next = waiters.front();
         next != nullptr && (woken == 0 || kind == notify_kind::all);) {
      auto& each = static_cast<guest&>(*next);
      next = waiters.after(each);
      if (&each.word == word_) {
        waiters.remove(each);
        each.in_wait_set.set(0);
        each.self.semaphore.post();
        ++woken;
      }
    }
    return woken;
  }

 private:
  [[nodiscard]] guest* from(guest* each) const noexcept {
    while (each != nullptr && &each->word != word_) {
      each = list_.guests.after(*each);
    }
    return each;
  }

  const lock_word* word_;
  guest_list& list_;
};

}  // namespace objmon::detail
