// Writes the learned order as ranks.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include <objmon/order/labels.hpp>
#include <objmon/order/records.hpp>
#include <objmon/symbols/text.hpp>

namespace objmon::detail {

/// For each node's id, the length of the longest path inward from it.
[[nodiscard]] inline std::vector<std::uint32_t> heights_of(const order_records& records) {
  std::vector<std::uint32_t> heights(records.nodes.last_id() + 1);
  std::vector<std::uint32_t> unsettled(heights.size());
  std::vector<node_id> settled;
  records.nodes.for_each([&](node_id id, const order_node&) {
    records.for_each_edge(id, outer_end, [&](const order_edge& edge) {
      unsettled[id] += edge.orders_nodes() ? 1U : 0U;
    });
    if (unsettled[id] == 0) {
      settled.push_back(id);
    }
  });
  while (!settled.empty()) {
    const node_id inner = settled.back();
    settled.pop_back();
    records.for_each_edge(inner, inner_end, [&](const order_edge& edge) {
      if (const node_id outer = edge.nodes[outer_end]; edge.orders_nodes()) {
        heights[outer] = std::max(heights[outer], heights[inner] + 1);
        if (--unsettled[outer] == 0) {
          settled.push_back(outer);
        }
      }
    });
  }
  return heights;
}

/// Lower-case words of ASCII, each followed by an underscore.
[[nodiscard]] inline std::string identifier_stem(std::string_view text) {
  std::string stem;
  for (const char letter : text) {
    if (letter >= 'A' && letter <= 'Z') {
      stem += static_cast<char>(letter - 'A' + 'a');
    } else if ((letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9')) {
      stem += letter;
    } else if (!stem.empty() && stem.back() != '_') {
      stem += '_';
    }
  }
  stem += stem.empty() || stem.back() == '_' ? "" : "_";
  return stem.empty() || stem.front() <= '9' ? "lock_" + stem : stem;
}

class ranks_writer {
 public:
  explicit ranks_writer(const order_records& records) : records_{records}, sites_{records} {
    const std::vector<std::uint32_t> heights = heights_of(records);
    records.nodes.for_each([&](node_id id, const order_node& node) {
      const bool is_named = !node.name.empty();
      const std::string text = is_named ? node.name.c_str() : sites_.brief(node.site);
      lines_[{-std::int64_t{heights[id]}, text, is_named ? node.key : 0}].push_back(id);
    });
  }

  [[nodiscard]] std::string text() const {
    std::string text =
        "// The order in which a run of the program nested its locks, from the outermost down.\n";
    if (records_.forgotten != 0) {
      text += "// " + forgetting_note(records_) + '\n';
    }
    text += "#pragma once\n\n#include <objmon/objmon.hpp>\n\nnamespace lock_order {\n";
    std::set<std::string> taken;
    std::size_t rank = lines_.size() * rank_step;
    for (const auto& [key, nodes] : lines_) {
      const auto& [height, source, name_key] = key;
      text += "\n// " + subject_of(nodes) + '\n' + warnings_of(nodes);
      text += "using " + free_identifier(source, taken) + " = objmon::rank<" + std::to_string(rank);
      text += has_loop(nodes.front()) ? ", objmon::by_address>;\n" : ">;\n";
      rank -= rank_step;
    }
    return text + "\n}  // namespace lock_order\n";
  }

 private:
  /// It leaves gaps for the locks that come later.
  static constexpr std::size_t rank_step = 10;

  /// The suffix keeps it from being a keyword or a macro.
  static std::string free_identifier(std::string_view source, std::set<std::string>& taken) {
    const std::string plain = identifier_stem(source) + "rank";
    std::string identifier = plain;
    for (std::size_t number = 2; !taken.insert(identifier).second; ++number) {
      identifier = plain + '_' + std::to_string(number);
    }
    return identifier;
  }

  /// Each comment ends in a full stop, so that no name can continue it on the next line.
  [[nodiscard]] std::string subject_of(const std::vector<node_id>& nodes) const {
    const order_node& first = records_.nodes[nodes.front()];
    std::string subject = node_label(first);
    if (first.name.empty()) {
      subject = nodes.size() == 1 ? "A monitor" : std::to_string(nodes.size()) + " monitors";
      subject += " with no name";
    }
    return subject + ", taken in " + sites_.with_callers(first.site) + '.';
  }

  [[nodiscard]] std::string warnings_of(const std::vector<node_id>& nodes) const {
    std::set<std::string> warnings;
    for (const node_id id : nodes) {
      records_.for_each_edge(id, inner_end, [&](const order_edge& edge) {
        if (edge.is_loop() ? edge.descends : edge.is_inversion) {
          const std::string outer = edge.is_loop()
                                        ? "another that has a higher address"
                                        : node_label(records_.nodes[edge.nodes[outer_end]]);
          warnings.insert("// Against this order, " + sites_.brief(edge.sites[inner_end]) +
                          " takes it under " + outer + ".\n");
        }
      });
    }
    std::string text;
    for (const std::string& each : warnings) {
      text += each;
    }
    return text;
  }

  [[nodiscard]] bool has_loop(node_id id) const {
    bool found = false;
    records_.for_each_edge(id, outer_end, [&](const order_edge& edge) { found |= edge.is_loop(); });
    return found;
  }

  const order_records& records_;
  site_labels sites_;
  /// From the highest down. Monitors with no name share a line if they share a height and a site.
  std::map<std::tuple<std::int64_t, std::string, std::uint64_t>, std::vector<node_id>> lines_;
};

}  // namespace objmon::detail
