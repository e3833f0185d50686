// Access to one monitor's record, under its bucket's lock: inflation and deflation.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/context.hpp>
#include <objmon/core/process.hpp>
#include <objmon/core/record.hpp>
#include <objmon/core/word.hpp>

namespace objmon::detail {

class locked_record {
 public:
  /// Uses only the address: the monitor itself may be gone.
  explicit locked_record(const lock_word* word) noexcept : word_{word}, bucket_{bucket_for(word)} {
    bucket_.lock.lock();
    search(bucket_.first);
    if (record_chain& own = bucket_.chain_for(word); record_ == nullptr && &own != chain_) {
      search(own);
    }
  }

  locked_record(const locked_record&) = delete;
  locked_record& operator=(const locked_record&) = delete;

  ~locked_record() {
    bucket_.lock.unlock();
    wake(earlier_sleeper_);
    wake(sleeper_);
    if (nudges_owed_ != 0) [[unlikely]] {
      nudge_untimed(word_, nudges_owed_);
    }
  }

  [[nodiscard]] bool exists() const noexcept { return record_ != nullptr; }
  record& operator*() const noexcept { return *record_; }
  record* operator->() const noexcept { return record_; }

  /// Makes the thread a visitor, if it is not one yet. The first inflates the monitor.
  void admit(visitor& thread, inflation_cause cause) noexcept {
    if (record_ == nullptr) {
      *thread.storage = record{};
      thread.storage->word = &thread.word;
      link(thread.storage);
      record_ = thread.storage;
    }
    if (record_->cause == inflation_cause::none && cause != inflation_cause::none) {
      record_->cause = cause;
      note_inflation(cause);
    }
    if (thread.where == visitor::place::outside) {
      record_->visitors.push_back(thread);
      ++record_->head_count;
      thread.where = visitor::place::aside;
    }
  }

  /// For a visitor that is in no queue. The last to go deflates the monitor.
  void see_out(visitor& thread) noexcept {
    record_->visitors.remove(thread);
    --record_->head_count;
    thread.where = visitor::place::outside;
    if (record_->visitors.empty()) {
      if (record_->cause != inflation_cause::none) {
        note(tallied::deflation);
      }
      link(record_->next_in_bucket);
      record_ = nullptr;
    } else if (record_ == &thread.lent) {
      // The newest visitor is likely to stay longest.
      record* heir = record_->visitors.back()->storage;
      *heir = *record_;
      link(heir);
      record_ = heir;
    }
  }

  /// Signals a visitor. If it sleeps, it is woken once the bucket is unlocked.
  void call(visitor& thread, std::uint32_t signal) noexcept {
    if (thread.signal.exchange(signal, arch::relaxed) == visitor::sleeping) {
      wake(earlier_sleeper_);
      earlier_sleeper_ = sleeper_;
      sleeper_ = &thread.self;
    }
  }

  /// Has the untimed sleepers woken once the bucket is unlocked.
  void nudge_untimed() noexcept {
    nudges_owed_ = record_->untimed.empty() ? 0 : record_->head_count;
  }

  void set_untimed(untimed_sleeper& thread, bool is_untimed) noexcept {
    if (is_untimed && !thread.is_untimed) {
      record_->untimed.push_back(thread);
    } else if (!is_untimed && thread.is_untimed) {
      record_->untimed.remove(thread);
    }
    thread.is_untimed = is_untimed;
  }

 private:
  /// One at a time, so that no wake-up is made under the lock that the woken thread needs.
  OBJMON_OUT_OF_LINE static void nudge_untimed(const lock_word* word, std::uint32_t most) noexcept {
    for (; most != 0; --most) {
      locked_record inflated{word};
      if (!inflated.exists() || inflated->untimed.empty()) {
        return;
      }
      auto& sleeper = static_cast<visitor&>(*inflated->untimed.front());
      inflated.set_untimed(sleeper, false);
      inflated.call(sleeper, visitor::nudged);
    }
  }

  void search(record_chain& chain) noexcept {
    chain_ = &chain;
    previous_ = nullptr;
    record_ = chain.get();
    while (record_ != nullptr && record_->word != word_) {
      previous_ = record_;
      record_ = record_->next_in_bucket;
    }
  }

  void link(record* in_this_place) noexcept {
    if (previous_ == nullptr) {
      chain_->set(in_this_place);
    } else {
      previous_->next_in_bucket = in_this_place;
    }
  }

  static void wake(context* sleeper) noexcept {
    if (sleeper != nullptr) {
      sleeper->semaphore.post();
    }
  }

  const lock_word* word_;
  bucket& bucket_;
  record_chain* chain_ = nullptr;
  record* record_ = nullptr;
  record* previous_ = nullptr;
  context* earlier_sleeper_ = nullptr;
  context* sleeper_ = nullptr;
  std::uint32_t nudges_owed_ = 0;
};

/// Never false for a visit that began before the call, such as a wait by an earlier owner.
[[nodiscard]] inline bool may_have_visitors(const lock_word& word) noexcept {
  bucket& home = bucket_for(&word);
  return home.first.get() != nullptr || home.chain_for(&word).get() != nullptr;
}

[[nodiscard]] inline bool has_visitors(const lock_word& word) noexcept {
  return may_have_visitors(word) && locked_record{&word}.exists();
}

}  // namespace objmon::detail
