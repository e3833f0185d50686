// Looks for a path in the learned order, with no memory but the nodes' own.
#pragma once

#include <cstddef>
#include <cstdint>

#include <objmon/order/records.hpp>

namespace objmon::detail {

/// A breadth-first search that looks at one edge a step. It follows edges away from their end
/// `from`, so it goes inward from `outer_end`.
class order_search {
 public:
  enum class progress : std::uint8_t { going, found, exhausted };

  order_search(order_records& records, std::size_t from, node_id start, node_id goal) noexcept
      : records_{records},
        from_{from},
        number_{++records.searches},
        goal_{goal},
        current_{start},
        last_{start},
        edge_{records.nodes[start].edges[from]} {
    visit_of(start) = {number_, 0, 0};
  }

  [[nodiscard]] progress step() noexcept {
    if (edge_ == 0) {
      current_ = visit_of(current_).next_in_queue;
      if (current_ == 0) {
        return progress::exhausted;
      }
      edge_ = records_.nodes[current_].edges[from_];
      return progress::going;
    }
    const order_edge& edge = records_.edges[edge_];
    const node_id reached = edge.nodes[1 - from_];
    if (edge.orders_nodes() && visit_of(reached).search != number_) {
      visit_of(reached) = {number_, edge_, 0};
      visit_of(last_).next_in_queue = reached;
      last_ = reached;
    }
    edge_ = edge.later[from_];
    return last_ == goal_ ? progress::found : progress::going;
  }

  /// Visits the edges of a shortest path, if there is one, from the goal back to the start.
  template <class Visit>
  void trace(Visit visit) {
    progress state = progress::going;
    while (state == progress::going) {
      state = step();
    }
    edge_id id = state == progress::found ? visit_of(goal_).reached_by : 0;
    for (; id != 0; id = visit_of(records_.edges[id].nodes[from_]).reached_by) {
      visit(records_.edges[id]);
    }
  }

 private:
  order_node::visit& visit_of(node_id node) noexcept { return records_.nodes[node].visits[from_]; }

  order_records& records_;
  std::size_t from_;
  std::uint32_t number_;
  node_id goal_;
  node_id current_;
  node_id last_;
  edge_id edge_;
};

/// For two different nodes. It searches from both, since one of them usually has few neighbours.
[[nodiscard]] inline bool comes_before(order_records& records, node_id outer,
                                       node_id inner) noexcept {
  using progress = order_search::progress;
  order_search inward{records, outer_end, outer, inner};
  order_search outward{records, inner_end, inner, outer};
  progress state = progress::going;
  for (bool turn = false; state == progress::going; turn = !turn) {
    state = turn ? inward.step() : outward.step();
  }
  return state == progress::found;
}

}  // namespace objmon::detail
