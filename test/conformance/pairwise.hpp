// Picks a few monitor types in which every two compatible policies meet, and proves that they do.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

#include <boost/mp11/algorithm.hpp>
#include <boost/mp11/list.hpp>

#include <objmon/objmon.hpp>

namespace conformance {

namespace mp = boost::mp11;

/// Over policies numbered from 0 to Count - 1.
template <std::size_t Count>
class pairwise_plan {
 public:
  using policy_set = std::array<bool, Count>;
  using relation = std::array<policy_set, Count>;

  /// Starts a row from each pair that has yet to meet, and fills it greedily.
  constexpr explicit pairwise_plan(const relation& compatible)
      : compatible_{compatible}, unmet_{compatible} {
    for (std::size_t a = 0; a < Count; ++a) {
      for (std::size_t b = 0; b < Count; ++b) {
        if (unmet_[a][b]) {
          add_row(a, b);
        }
      }
    }
  }

  struct row {
    std::size_t members[Count]{};
    std::size_t size = 0;
  };

  row rows[Count * Count / 4]{};
  std::size_t size = 0;

 private:
  constexpr void add_row(std::size_t a, std::size_t b) {
    row& made = rows[size++];
    for (const std::size_t seed : {a, b}) {
      join(made, seed);
    }
    for (std::size_t next = best_for(made); next != Count; next = best_for(made)) {
      join(made, next);
    }
  }

  constexpr void join(row& made, std::size_t policy) {
    for (std::size_t index = 0; index < made.size; ++index) {
      unmet_[made.members[index]][policy] = false;
      unmet_[policy][made.members[index]] = false;
    }
    made.members[made.size++] = policy;
  }

  /// The policy that makes the most new pairs in the row; `Count` if none fits.
  [[nodiscard]] constexpr std::size_t best_for(const row& made) const {
    std::size_t best = Count;
    int best_gain = -1;
    for (std::size_t policy = 0; policy < Count; ++policy) {
      bool fits = true;
      int gain = 0;
      for (std::size_t index = 0; fits && index < made.size; ++index) {
        fits = compatible_[made.members[index]][policy];
        gain += unmet_[made.members[index]][policy] ? 1 : 0;
      }
      if (fits && gain > best_gain) {
        best = policy;
        best_gain = gain;
      }
    }
    return best;
  }

  relation compatible_;
  relation unmet_;
};

template <class... Policies>
class pairwise {
  using plan_type = pairwise_plan<sizeof...(Policies)>;

  template <class Policy>
  static constexpr
      typename plan_type::policy_set partners_of{objmon::valid_policies<Policy, Policies>...};

  static constexpr plan_type plan{{partners_of<Policies>...}};

  template <std::size_t Row, std::size_t... Member>
  static auto monitor_of(std::index_sequence<Member...>)
      -> std::type_identity<objmon::basic_object_monitor<
          mp::mp_at_c<mp::mp_list<Policies...>, plan.rows[Row].members[Member]>...>>;

  template <class Row>
  using monitor_at = typename decltype(monitor_of<Row::value>(
      std::make_index_sequence<plan.rows[Row::value].size>{}))::type;

 public:
  /// An mp_list of monitor types.
  using monitors = mp::mp_transform<monitor_at, mp::mp_iota_c<plan.size>>;
};

/// Looks only at the types, and so trusts nothing in the plan.
template <class A, class B, class... Monitors>
constexpr bool meet_if_compatible(mp::mp_list<Monitors...>) {
  constexpr bool meet =
      ((mp::mp_contains<Monitors, A>::value && mp::mp_contains<Monitors, B>::value) || ...);
  return meet || !objmon::valid_policies<A, B>;
}

template <class Monitors, class A, class... Policies>
inline constexpr bool meets_all = (meet_if_compatible<A, Policies>(Monitors{}) && ...);

template <class Monitors, class... Policies>
constexpr bool covers_every_pair(pairwise<Policies...>) {
  return (meets_all<Monitors, Policies, Policies...> && ...);
}

}  // namespace conformance
