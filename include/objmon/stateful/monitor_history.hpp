// What has lately happened to a monitor, for the inflate and bias policies that ask.
//
// A monitor has no room for this, so it is in a table by address, where the newcomer displaces the
// monitor that had its entry. Nothing locks an entry: a race only blurs the figures.
#pragma once

#include <cstdint>

#include <objmon/arch/cpu.hpp>
#include <objmon/core/word.hpp>
#include <objmon/engine/policy_calls.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/tables/shared_part.hpp>
#include <objmon/util/fixed_array.hpp>
#include <objmon/util/published.hpp>

namespace objmon {

namespace detail {
class history_entry;
}

/// What has happened to one monitor, on all threads. `hook::should_inflate` and `hook::on_acquire`
/// may ask for it, and only then is it kept. It survives deflation and `move_to`.
///
/// It is a hint. The library remembers a few thousand addresses, so a monitor's history may go back
/// to zeros, and a new monitor may inherit that of the last at its address. Counts stop at 2^32
/// - 1.
class monitor_history {
 public:
  /// The monitor's present address.
  const void* monitor = nullptr;
  /// How many threads have had to spin or queue for it, or have taken it back after a wait.
  std::uint32_t contentions = 0;
  /// How many of the latest of those, in a row, did not get it by spinning.
  std::uint32_t failed_spins = 0;
  /// How long the latest took, up to four seconds.
  nanoseconds last_wait = 0;
  /// How many biases it has lost. They are counted only if the bias policy asks for the history.
  std::uint32_t revocations = 0;

  /// The time since the latest contention ended, to within a millisecond or two, or `forever`.
  [[nodiscard]] nanoseconds since_contention() const noexcept {
    return contentions != 0 ? since(contended_at_) : forever;
  }

  /// The time since the latest revocation, to within a millisecond or two, or `forever`.
  [[nodiscard]] nanoseconds since_revocation() const noexcept {
    return revocations != 0 ? since(revoked_at_) : forever;
  }

 private:
  friend class detail::history_entry;

  // Times are in ticks of about a millisecond, modulo 2^32, since not every port has wider atomics.
  static constexpr nanoseconds tick = 1 << 20;

  static std::uint32_t ticks() noexcept {
    return static_cast<std::uint32_t>(platform::now() / tick);
  }

  static nanoseconds since(std::uint32_t then) noexcept { return (ticks() - then) * tick; }

  std::uint32_t contended_at_ = 0;
  std::uint32_t revoked_at_ = 0;
};

namespace detail {

class alignas(arch::cpu::cache_line) history_entry {
 public:
  [[nodiscard]] monitor_history read(const void* monitor) const noexcept {
    monitor_history history;
    history.monitor = monitor;
    if (monitor_.get() == monitor) {
      history.contentions = contentions_.get();
      history.failed_spins = failed_spins_.get();
      history.last_wait = last_wait_.get();
      history.revocations = revocations_.get();
      history.contended_at_ = contended_at_.get();
      history.revoked_at_ = revoked_at_.get();
    }
    return history;
  }

  void write(const monitor_history& history) noexcept {
    monitor_.set(history.monitor);
    contentions_.set(history.contentions);
    failed_spins_.set(history.failed_spins);
    last_wait_.set(static_cast<std::uint32_t>(history.last_wait));
    revocations_.set(history.revocations);
    contended_at_.set(history.contended_at_);
    revoked_at_.set(history.revoked_at_);
  }

  void count_contention(const void* monitor, bool won_by_spinning, nanoseconds wait) noexcept {
    monitor_history history = read(monitor);
    history.contentions = one_more(history.contentions);
    history.failed_spins = won_by_spinning ? 0 : one_more(history.failed_spins);
    history.last_wait = earlier(wait, UINT32_MAX);
    history.contended_at_ = monitor_history::ticks();
    write(history);
  }

  void count_revocation(const void* monitor) noexcept {
    monitor_history history = read(monitor);
    history.revocations = one_more(history.revocations);
    history.revoked_at_ = monitor_history::ticks();
    write(history);
  }

  void forget(const void* monitor) noexcept {
    if (monitor_.get() == monitor) {
      monitor_.set(nullptr);
    }
  }

 private:
  static std::uint32_t one_more(std::uint32_t count) noexcept {
    return count != UINT32_MAX ? count + 1 : count;
  }

  published<const void*> monitor_;
  published<std::uint32_t> contentions_;
  published<std::uint32_t> failed_spins_;
  published<std::uint32_t> last_wait_;
  published<std::uint32_t> revocations_;
  published<std::uint32_t> contended_at_;
  published<std::uint32_t> revoked_at_;
};

struct monitor_histories {
  static constexpr part place = part::histories;
  static constexpr std::uint32_t size = 4 * platform::limits.buckets;

  fixed_array<history_entry, size> entries;
};

/// It uses only a monitor's address.
template <class User>
struct history_keeper {
  [[nodiscard]] static monitor_history read(const lock_word* word) noexcept {
    return entry_for(word).read(word);
  }

  static void count_contention(const lock_word* word, bool won_by_spinning,
                               nanoseconds wait) noexcept {
    entry_for(word).count_contention(word, won_by_spinning, wait);
  }

  static void count_revocation(const lock_word* word) noexcept {
    entry_for(word).count_revocation(word);
  }

  static void move(const lock_word* from, const lock_word* to) noexcept {
    monitor_history history = read(from);
    entry_for(from).forget(from);
    history.monitor = to;
    // A collector moves far more monitors than have a history, and those must displace nothing.
    if (history.contentions != 0 || history.revocations != 0) {
      entry_for(to).write(history);
    } else {
      entry_for(to).forget(to);
    }
  }

 private:
  [[nodiscard]] static history_entry& entry_for(const lock_word* word) noexcept {
    const std::uint32_t index = lock_word::index_of(word, monitor_histories::size);
    return shared_part<monitor_histories>().entries[index];
  }
};

}  // namespace detail
}  // namespace objmon
