// What OBJMON_CHECK_ORDER has learned. That macro includes this file.
#pragma once

#include <cstdint>
#include <string>

#include <objmon/order/dot.hpp>
#include <objmon/order/graph.hpp>
#include <objmon/order/ranks_header.hpp>

namespace objmon {

/// The size of the order that `OBJMON_CHECK_ORDER` has learned.
struct order_summary {
  /// How many nodes it has: monitors with no name, and names. It has room for 32,768.
  std::uint32_t locks = 0;
  /// How many pairs of those have nested. It has room for 131,072.
  std::uint32_t edges = 0;
  /// How many locks and holds it has dropped for lack of room. Unless this is zero, it may
  /// have missed an inversion.
  std::uint64_t forgotten = 0;
};

/// The summary of the whole process's order, as it is now.
[[nodiscard]] inline order_summary learned_order() noexcept {
  order_summary summary;
  detail::order_graph::with_lock([&summary](const detail::order_graph& graph) {
    const detail::order_records& records = graph.records();
    summary = {records.nodes.size(), records.edges.size(), records.forgotten};
  });
  return summary;
}

/// A C++ header with a `rank` for each lock that has nested with another, such that every nesting
/// so far obeys them. Comments name the exceptions, which are inversions. Monitors of one name that
/// have nested get `by_address`.
[[nodiscard]] inline std::string learned_ranks() {
  detail::order_copy copy;
  return detail::ranks_writer{copy.take()}.text();
}

/// The learned order in Graphviz's DOT language. An arrow leads from a lock to one that was taken
/// under it, and says where. Those that closed a cycle are red.
[[nodiscard]] inline std::string learned_graph() {
  detail::order_copy copy;
  return detail::dot_text(copy.take());
}

}  // namespace objmon
