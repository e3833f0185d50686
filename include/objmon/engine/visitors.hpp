// Keeps a thread that seldom contends from waiting behind a crowd that does little but lock.
//
// In line, such a visitor would sit out a turn and a wake-up for each of the crowd, to hold the
// lock for a moment. So the next unlock wakes it out of turn, and it may take a lock that is
// reserved for one of the crowd. Both are rationed, so nobody starves. Visitors have no advantage
// over each other, or over threads of which nothing is known.
#pragma once

#include <cstdint>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/queue/locked_record.hpp>
#include <objmon/core/queue/record.hpp>
#include <objmon/core/queue/wait_node.hpp>
#include <objmon/engine/policy_concepts.hpp>

namespace objmon::detail {

/// How often a thread contends, as its spin policy judges.
enum class contends : std::uint8_t { unknown, seldom, often };

template <class Algorithm>
inline constexpr bool favours_visitors =
    asks_at_once<typename Algorithm::spin> && Algorithm::wakes_ahead;

/// How often one wait for the lock may be overtaken, once the lock is reserved for it.
inline constexpr std::uint8_t most_overtakings = 4;

/// How often one visit may be woken out of turn.
inline constexpr std::uint8_t most_early_wakes = 8;

[[nodiscard]] OBJMON_OUT_OF_LINE inline bool try_overtake(const lock_word& word) noexcept {
  const locked_record inflated{&word};
  wait_node* starving = inflated.exists() ? inflated->starving : nullptr;
  if (starving == nullptr || starving->overtakings_left == 0) {
    return false;
  }
  --starving->overtakings_left;
  return true;
}

/// For a visitor in the entry queue. After true, it is woken along with the next successor.
[[nodiscard]] inline bool try_wake_early(record& inflated, wait_node& visitor) noexcept {
  const auto& first = static_cast<const wait_node&>(*inflated.entrants.entries.front());
  if (first.overtakings_left == 0 || inflated.successor == &visitor || visitor.is_untimed) {
    return false;
  }
  add_untimed(inflated, visitor);
  return true;
}

}  // namespace objmon::detail
