// The text that reports a cycle.
#pragma once

#include <string>
#include <vector>

#include <objmon/core/failure.hpp>
#include <objmon/order/labels.hpp>
#include <objmon/order/records.hpp>
#include <objmon/order/search.hpp>
#include <objmon/tables/caller_label.hpp>

namespace objmon::detail {

/// The edge that closed a cycle, and then the others in the order in which they lead back to it.
[[nodiscard]] inline std::vector<const order_edge*> cycle_of(order_records& records,
                                                             const order_edge& closing) {
  std::vector<const order_edge*> cycle{&closing};
  const auto [outer, inner] = closing.nodes;
  if (closing.is_loop()) {
    records.for_each_edge(outer, outer_end, [&](const order_edge& each) {
      if (each.is_loop() && &each != &closing) {
        cycle.push_back(&each);
      }
    });
  } else {
    order_search{records, inner_end, outer, inner}.trace(
        [&cycle](const order_edge& each) { cycle.push_back(&each); });
  }
  return cycle;
}

/// It starts a process to read the debug information.
[[nodiscard]] inline std::string inversion_text(order_records& records, edge_id closing) {
  const std::vector<const order_edge*> cycle = cycle_of(records, records.edges[closing]);
  std::vector<site_id> sites;
  for (const order_edge* edge : cycle) {
    sites.insert(sites.end(), {edge->sites[outer_end], edge->sites[inner_end]});
  }
  const site_labels labels{records, sites};

  std::string text = describe(failure_cause::order_inversion);
  text += ':';
  for (const order_edge* edge : cycle) {
    const order_node& outer = records.nodes[edge->nodes[outer_end]];
    const order_node& inner = records.nodes[edge->nodes[inner_end]];
    text += edge == cycle.front() ? "\n  now, " : "\n  earlier, ";
    text += node_label(outer) + " and then " + node_label(inner);
    if (edge->is_loop()) {
      text += edge->descends ? " at a lower address" : " at a higher address";
    }
    text += "\n    first:  " + labels.with_callers(edge->sites[outer_end]);
    text += "\n    second: " + labels.with_callers(edge->sites[inner_end]);
  }
  return text + "\n  in " + caller_label().c_str();
}

}  // namespace objmon::detail
