// What the tests of ranks and lockers share.
#pragma once

#include <doctest/doctest.h>

#include <chrono>

#include <objmon/objmon.hpp>

#include "support/failures.hpp"

template <auto Rank, class... Policies>
using at_rank = objmon::basic_object_monitor<objmon::rank<Rank>, Policies...>;

inline constexpr std::chrono::seconds no_time{0};

/// A test must take every failure that it causes.
struct three_ranks {
  three_ranks() = default;
  three_ranks(const three_ranks&) = delete;
  three_ranks& operator=(const three_ranks&) = delete;
  ~three_ranks() { CHECK(failures.empty()); }

  [[nodiscard]] bool violated_by(const void* lock) {
    return failures.take_only(objmon::failure_cause::rank_violation, lock);
  }

  support::failure_log failures;
  at_rank<30> high;
  at_rank<20> middle;
  at_rank<10> low;
};
