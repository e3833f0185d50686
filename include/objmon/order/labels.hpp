// How the texts about the learned order spell locks and sites.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include <objmon/order/records.hpp>
#include <objmon/symbols/symbol_table.hpp>
#include <objmon/symbols/text.hpp>

namespace objmon::detail {

[[nodiscard]] inline std::string node_label(const order_node& node) {
  return monitor_label(node.name.c_str(), node.address());
}

/// Empty if nothing was forgotten.
[[nodiscard]] inline std::string forgetting_note(const order_records& records) {
  if (records.forgotten == 0) {
    return {};
  }
  return "This is incomplete: the check had to forget " + std::to_string(records.forgotten) +
         " locks or holds.";
}

/// Looks up some of a graph's sites, all at once.
class site_labels {
 public:
  site_labels(const order_records& records, std::span<const site_id> wanted)
      : records_{records}, symbols_{addresses_of(records, wanted)} {}

  /// Every site of the graph.
  explicit site_labels(const order_records& records) : site_labels{records, all_of(records)} {}

  /// The site and a few of its callers, since the first is often only a wrapper of the lock.
  [[nodiscard]] std::string with_callers(site_id id) const {
    constexpr std::size_t most_frames = 4;
    std::string text;
    const std::vector<source_frame> frames = frames_of(id);
    for (std::size_t index = 0; index < frames.size() && index < most_frames; ++index) {
      text += (index != 0 ? ", from " : "") + frame_text(frames[index]);
    }
    return text;
  }

  /// As in "world.cpp:12".
  [[nodiscard]] std::string brief(site_id id) const {
    const source_frame first = frames_of(id).front();
    return escape(first.line != 0 ? place_of(first) : first.function);
  }

 private:
  static std::vector<site_id> all_of(const order_records& records) {
    std::vector<site_id> all;
    records.sites.for_each([&all](site_id id, const stored_site&) { all.push_back(id); });
    return all;
  }

  static std::vector<const void*> addresses_of(const order_records& records,
                                               std::span<const site_id> sites) {
    std::vector<const void*> addresses;
    for (const site_id id : sites) {
      const std::span frames = records.sites[id].frames;
      addresses.insert(addresses.end(), frames.begin(), frames.end());
    }
    return addresses;
  }

  static std::string place_of(const source_frame& frame) {
    return frame.file.substr(frame.file.find_last_of('/') + 1) + ':' + std::to_string(frame.line);
  }

  /// Never empty. The compiler's own line comes first, as it needs no debug information.
  [[nodiscard]] std::vector<source_frame> frames_of(site_id id) const {
    const stored_site& site = records_.sites[id];
    std::vector<source_frame> frames = symbols_.frames_of(site.frames);
    if (const source_frame known{"a function", &site.file[0], site.line}; known.line != 0) {
      // With no debug information, the first frame may still name the function.
      if (frames.empty() || !(frames[0].file.empty() || frames[0].file.ends_with(known.file))) {
        frames.insert(frames.begin(), known);
      }
      frames[0] = {frames[0].function, known.file, known.line};
    }
    if (frames.empty()) {
      frames.push_back({"an unknown place", {}, 0});
    }
    return frames;
  }

  const order_records& records_;
  symbol_table symbols_;
};

}  // namespace objmon::detail
