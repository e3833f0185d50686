// The part of a context that counts what its slow paths have done, for observers.
//
// No observer can run where these things happen: under a bucket lock, or with the thread in a
// queue. An observed monitor clears the counts before a slow path and reads them afterwards.
#pragma once

#include <cstddef>
#include <cstdint>

#include <objmon/core/word.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/util/fixed_array.hpp>

namespace objmon::detail {

enum class slow_event : std::uint8_t {
  spin_won,
  spin_lost,
  park,
  successor_woken,
  futile_wakeup,
  inflation_by_contention,
  inflation_by_wait,
  deflation,
  bias_grant,
  revocation,
  bulk_rebias,
  bulk_revoke,
  heavy_fence,
};

class event_counts {
 public:
  void add(slow_event what) noexcept {
    ++counts_[static_cast<std::size_t>(what)];
    empty_ = false;
  }

  [[nodiscard]] bool empty() const noexcept { return empty_; }
  [[nodiscard]] std::uint32_t operator[](slow_event what) const noexcept {
    return counts_[static_cast<std::size_t>(what)];
  }

 private:
  bool empty_ = true;
  fixed_array<std::uint32_t, static_cast<std::size_t>(slow_event::heavy_fence) + 1> counts_{};
};

struct site_record;

/// Raises `lock_event::blocked`.
using block_reporter = void (*)(lock_word&) noexcept;

/// The part of a context that serves observers and sanitizers. Only that context uses it.
template <bool Observable>
struct observer_state {
  /// ThreadSanitizer aborts when a thread holds over 64 locks, of whatever kind.
  static constexpr std::uint32_t most_sanitized_holds = 32;

  void count(slow_event what) noexcept { slow_paths.add(what); }
  [[nodiscard]] block_reporter take_block_reporter() noexcept {
    const block_reporter taken = on_block;
    on_block = nullptr;
    return taken;
  }
  void reset() noexcept { called_from = nullptr; }

  site_record* sites = nullptr;  ///< The profiler's, made on first use.
  const void* called_from = nullptr;
  block_reporter on_block = nullptr;  ///< For the lock under way, until it has been called.
  event_counts slow_paths;
  bool in_observer = false;
  /// The holds that ThreadSanitizer knows of. Present in every build, so that all share a layout.
  std::uint32_t sanitized_count = 0;
  fixed_array<const void*, most_sanitized_holds> sanitized_holds{};
};

template <>
struct observer_state<false> {
  void count(slow_event /*what*/) noexcept {}
  [[nodiscard]] static constexpr block_reporter take_block_reporter() noexcept { return nullptr; }
};

using observer_part = observer_state<platform::limits.observable>;

}  // namespace objmon::detail
