// Shows a thread that takes no lock that a bucket has had no record for a while.
//
// A waiter is in a record or holds the word, and goes back and forth between the two. So a free
// word and an empty bucket prove nothing unless the bucket was empty all through the read.
#pragma once

#include <cstdint>
#include <type_traits>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

class record_census {
 public:
  // These two need the bucket's lock.
  void add() noexcept {
    if (records_++ == 0) {
      advance();
    }
  }

  void remove() noexcept {
    if (--records_ == 0) {
      advance();
    }
  }

  [[nodiscard]] OBJMON_INLINE bool is_empty() const noexcept {
    return stamp_.load(arch::relaxed) % 2 == 0;
  }

  [[nodiscard]] OBJMON_INLINE std::uint32_t stamp() const noexcept {
    // Acquire: partner of the release in `advance`, so that the last to leave is seen to hold.
    return stamp_.load(arch::acquire);
  }

  /// The word must have been read with `load_to_move` in between.
  [[nodiscard]] OBJMON_INLINE bool is_empty_since(std::uint32_t earlier) const noexcept {
    return earlier % 2 == 0 && stamp_.load(arch::relaxed) == earlier;
  }

  void after_fork() noexcept {
    records_ = 0;
    stamp_.store(0, arch::relaxed);
  }

 private:
  void advance() noexcept {
    // Release: partner of the acquire in `stamp`.
    stamp_.store(stamp_.load(arch::relaxed) + 1, arch::release);
  }

  std::uint32_t records_ = 0;
  arch::atomic<std::uint32_t> stamp_{0};  ///< Odd while there are records.
};

/// Takes its place, and no room, on a port whose limits leave out runtimes.
struct no_census {
  static void add() noexcept {}
  static void remove() noexcept {}
  static void after_fork() noexcept {}
};

using bucket_census = std::conditional_t<platform::limits.runtimes, record_census, no_census>;

}  // namespace objmon::detail
