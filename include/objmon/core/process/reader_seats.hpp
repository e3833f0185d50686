// The readers whose slots a writer has to scan. There are only so many, however many threads the
// process has: any other reader is counted in the monitor's word.
#pragma once

#include <cstdint>
#include <type_traits>

#include <objmon/arch/atomic.hpp>
#include <objmon/core/parts/reader.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/platform/time.hpp>
#include <objmon/util/fixed_array.hpp>
#include <objmon/util/published.hpp>

namespace objmon::detail {

template <std::uint32_t Capacity>
class seat_list {
 public:
  [[nodiscard]] std::uint32_t size() const noexcept {
    // Acquire: partner of the release in `add`.
    return size_.load(arch::acquire);
  }

  [[nodiscard]] bool is_full() const noexcept { return size_.load(arch::relaxed) == Capacity; }

  [[nodiscard]] reader_table& operator[](std::uint32_t index) const noexcept {
    return *tables_[index];
  }

  /// Needs the registry's lock. A seat stays with its context for good.
  void add(reader_table& reader) noexcept {
    const std::uint32_t index = size_.load(arch::relaxed);
    tables_[index] = &reader;
    // Release: partner of the acquire in `size`.
    size_.store(index + 1, arch::release);
    reader.is_seated = true;
  }

  /// After a writer has needed a heavy fence. The rests add up, so that however readers come and
  /// go, such fences average at most 250 a second. A race only blurs the time.
  void rest_from_arming(nanoseconds now) noexcept {
    const std::uint32_t rest = rest_left(now) + rest_per_fence;
    arming_resumes_.set(ticks(now) + (rest < longest_rest ? rest : longest_rest));
  }

  [[nodiscard]] bool allows_arming(nanoseconds now) const noexcept { return rest_left(now) == 0; }

 private:
  // Times are in ticks of about a millisecond, modulo 2^32.
  static constexpr std::uint32_t rest_per_fence = 4;
  static constexpr std::uint32_t longest_rest = 4096;

  static std::uint32_t ticks(nanoseconds time) noexcept {
    return static_cast<std::uint32_t>(time >> 20);
  }

  [[nodiscard]] std::uint32_t rest_left(nanoseconds now) const noexcept {
    const std::uint32_t left = arming_resumes_.get() - ticks(now);
    return left <= longest_rest ? left : 0;
  }

  arch::atomic<std::uint32_t> size_{0};
  published<std::uint32_t> arming_resumes_;
  fixed_array<reader_table*, Capacity> tables_{};
};

/// Takes no room on a port whose limits leave out shared mode. No code that runs there uses it.
template <>
class seat_list<0> {
 public:
  [[nodiscard]] static std::uint32_t size() noexcept { return 0; }
  [[nodiscard]] static bool is_full() noexcept { return true; }
  [[noreturn]] reader_table& operator[](std::uint32_t /*index*/) const noexcept {
    platform::abort();
  }
  static void add(reader_table& /*reader*/) noexcept {}
  static void rest_from_arming(nanoseconds /*now*/) noexcept {}
  [[nodiscard]] static bool allows_arming(nanoseconds /*now*/) noexcept { return false; }
};

using reader_seats = seat_list<platform::limits.reader_seats>;

// Each of them may show one epoch of a monitor, and an opening has to find another.
static_assert(platform::limits.reader_seats < reader_value::max_epoch);

}  // namespace objmon::detail
