// Access to one monitor's record, under its bucket's lock: inflation, deflation and wake-ups.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/process/bucket.hpp>
#include <objmon/core/process/process.hpp>
#include <objmon/core/queue/record.hpp>
#include <objmon/core/queue/wait_node.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/word.hpp>

namespace objmon::detail {

class locked_record {
 public:
  /// These use only the address: the monitor itself may be gone. The first is for the tiered
  /// engine.
  explicit locked_record(const lock_word* word) noexcept : locked_record{bucket_for(word), word} {}
  locked_record(bucket& home, const lock_word* word) noexcept : locked_record{home} { find(word); }

  /// For a caller that learns under the lock which monitor to `find`.
  explicit locked_record(bucket& home) noexcept : bucket_{home} {
    catch_up_with_fork();
    bucket_.lock.lock();
  }

  /// For a blocked thread, which may count as stopped: the monitor cannot move while this lives.
  explicit locked_record(const context& blocked) noexcept : bucket_{lock_home_of(blocked)} {
    find(blocked.pending_monitor.get());
  }

  locked_record(const locked_record&) = delete;
  locked_record& operator=(const locked_record&) = delete;

  ~locked_record() {
    // A task that is deleted once it has unlocked the bucket must owe no wake-up.
    if constexpr (announcing_port<platform>) {
      unpark(earlier_sleeper_);
      unpark(sleeper_);
      earlier_sleeper_ = sleeper_ = nullptr;
    }
    bucket_.lock.unlock();
    if (has_sleep_groups && group_bits_ != 0) [[unlikely]] {
      bucket_.sleepers.wake(group_bits_);
    }
    unpark(earlier_sleeper_);
    unpark(sleeper_);
    if (cascade_ != nullptr) [[unlikely]] {
      cascade_(word_);
    }
  }

  void find(const lock_word* word) noexcept {
    word_ = word;
    search(bucket_.first);
    if (record_chain& own = bucket_.chain_for(word); record_ == nullptr && &own != chain_) {
      search(own);
    }
  }

  [[nodiscard]] bucket& home() const noexcept { return bucket_; }
  [[nodiscard]] bool exists() const noexcept { return record_ != nullptr; }
  record& operator*() const noexcept { return *record_; }
  record* operator->() const noexcept { return record_; }

  /// Adds the node to the record, if it is not there yet. The first inflates the monitor.
  void attach(wait_node& thread, inflation_cause cause) noexcept {
    if (record_ == nullptr) {
      *thread.storage = record{};
      thread.storage->word = thread.word;
      link(thread.storage);
      record_ = thread.storage;
      bucket_.census.add();
    }
    if (record_->cause == inflation_cause::none && cause != inflation_cause::none) {
      record_->cause = cause;
      count_event(cause == inflation_cause::wait ? slow_event::inflation_by_wait
                                                 : slow_event::inflation_by_contention);
    }
    if (thread.where == wait_node::place::detached) {
      record_->nodes.push_back(thread);
      ++record_->node_count;
      count_awaiter(thread, 1);
      thread.where = wait_node::place::unqueued;
    }
  }

  /// For a node that is in no queue. The last to go deflates the monitor.
  void detach(wait_node& thread) noexcept {
    record_->nodes.remove(thread);
    --record_->node_count;
    count_awaiter(thread, -1);
    thread.where = wait_node::place::detached;
    if (record_->nodes.empty()) {
      if (record_->cause != inflation_cause::none) {
        count_event(slow_event::deflation);
      }
      link(record_->next_in_bucket);
      record_ = nullptr;
      bucket_.census.remove();
    } else if (record_ == &thread.lent) {
      // The newest node is likely to stay longest.
      record* heir = record_->nodes.back()->storage;
      *heir = *record_;
      link(heir);
      record_ = heir;
    }
  }

  /// The same, for a node that may host the queue policy's state. Callers must keep its type.
  template <class Node>
    requires requires { &Node::hand_on_state; }
  void detach(Node& thread) noexcept {
    thread.hand_on_state(*record_);
    detach(static_cast<wait_node&>(thread));
  }

  /// Takes the whole record out of this bucket, for a monitor that is moving.
  void evict() noexcept {
    bucket_.awaiters.set(bucket_.awaiters.get() - record_->awaiters);
    link(record_->next_in_bucket);
    record_ = nullptr;
    bucket_.census.remove();
  }

  /// Puts such a record in, where `find` has found none.
  void adopt(record& moved) noexcept {
    bucket_.awaiters.set(bucket_.awaiters.get() + moved.awaiters);
    moved.next_in_bucket = nullptr;
    link(&moved);
    record_ = &moved;
    bucket_.census.add();
  }

  /// Raises the node's signal. The group, and the last two that were parked, are woken only once
  /// the bucket is unlocked, since they will need it.
  void wake(wait_node& thread, std::uint32_t signal) noexcept {
    // Release: partner of the acquire in wait_node::acquire_signal.
    const std::uint32_t before = thread.signal.exchange(signal, arch::release);
    if (has_sleep_groups && before == wake_signal::in_group) {
      group_bits_ |= thread.group_bit();
    } else if (before == wake_signal::parked) {
      unpark(earlier_sleeper_);
      earlier_sleeper_ = sleeper_;
      sleeper_ = &thread.self;
    }
  }

  /// Has further wake-ups made once the bucket is unlocked.
  void then(void (*cascade)(const lock_word*) noexcept) noexcept { cascade_ = cascade; }

 private:
  /// A move changes the pending monitor under the locks of both its buckets.
  static bucket& lock_home_of(const context& blocked) noexcept {
    catch_up_with_fork();
    for (;;) {
      const lock_word* word = blocked.pending_monitor.get();
      bucket& home = bucket_for(word);
      home.lock.lock();
      if (blocked.pending_monitor.get() == word) [[likely]] {
        return home;
      }
      home.lock.unlock();
    }
  }

  void count_awaiter(const wait_node& thread, int change) noexcept {
    if (thread.awaits != nullptr) {
      record_->awaiters = static_cast<std::uint16_t>(record_->awaiters + change);
      bucket_.awaiters.set(bucket_.awaiters.get() + static_cast<std::uint32_t>(change));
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

  static void unpark(context* sleeper) noexcept {
    if (sleeper != nullptr) {
      sleeper->parker.unpark();
    }
  }

  bucket& bucket_;
  const lock_word* word_ = nullptr;
  record_chain* chain_ = nullptr;
  record* record_ = nullptr;
  record* previous_ = nullptr;
  context* earlier_sleeper_ = nullptr;
  context* sleeper_ = nullptr;
  std::uint32_t group_bits_ = 0;
  void (*cascade_)(const lock_word*) noexcept = nullptr;
};

/// For the node's own thread, while that may count as stopped.
[[nodiscard]] OBJMON_INLINE locked_record lock_record_of(const wait_node& me) noexcept {
  return me.may_move() ? locked_record{me.self} : locked_record{me.word};
}

[[nodiscard]] inline bool has_record(bucket& home, const lock_word& word) noexcept {
  return home.may_have_record(&word) && locked_record{home, &word}.exists();
}

/// Whether a thread holds the monitor or is blocked on it, even one that goes from one to the
/// other.
template <class Engine>
[[nodiscard]] bool is_in_use(const lock_word& word) noexcept {
  if constexpr (requires { Engine::home(word).census.stamp(); }) {
    auto& home = Engine::home(word);
    const std::uint32_t stamp = home.census.stamp();
    if (Engine::is_held(word)) {
      return true;
    }
    (void)word.load_to_move();  // A waiter that has freed the word was counted first.
    if (home.census.is_empty_since(stamp)) {
      return false;
    }
    const locked_record inflated{home, &word};
    return inflated.exists() || Engine::is_held(word);
  } else {
    return Engine::is_held(word) || has_record(Engine::home(word), word);
  }
}

}  // namespace objmon::detail
