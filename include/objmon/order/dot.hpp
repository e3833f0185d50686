// Writes the learned order in Graphviz's language.
#pragma once

#include <string>
#include <string_view>

#include <objmon/order/labels.hpp>
#include <objmon/order/records.hpp>
#include <objmon/symbols/text.hpp>

namespace objmon::detail {

/// From text that has been through `escape`. Graphviz would read an ampersand as an HTML entity.
[[nodiscard]] inline std::string dot_label(std::string_view escaped) {
  std::string label = "label=\"";
  for (const char letter : escaped) {
    label += letter == '&' ? std::string_view{"&amp;"} : std::string_view{&letter, 1};
  }
  return label + '"';
}

[[nodiscard]] inline std::string dot_text(const order_records& records) {
  const site_labels sites{records};
  std::string text = "digraph lock_order {\n  node [shape=box];\n";
  if (records.forgotten != 0) {
    text += "  " + dot_label(forgetting_note(records)) + ";\n";
  }
  records.nodes.for_each([&](node_id id, const order_node& node) {
    const std::string label = node.name.empty() ? node_label(node) : escape(node.name.c_str());
    text += "  n" + std::to_string(id) + " [" + dot_label(label) + "];\n";
  });
  records.edges.for_each([&](edge_id, const order_edge& edge) {
    std::string label = sites.brief(edge.sites[inner_end]);
    if (edge.is_loop()) {
      label += edge.descends ? ", descending" : ", ascending";
    }
    text += "  n" + std::to_string(edge.nodes[outer_end]);
    text += " -> n" + std::to_string(edge.nodes[inner_end]) + " [" + dot_label(label);
    text += edge.is_inversion ? ", color=red, fontcolor=red, constraint=false];\n" : "];\n";
  });
  return text + "}\n";
}

}  // namespace objmon::detail
