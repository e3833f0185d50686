// A profile as tables for people, and as folded stacks for a flame graph.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <objmon/platform/time.hpp>
#include <objmon/profile/lock_profile.hpp>
#include <objmon/symbols/source_frame.hpp>
#include <objmon/symbols/text.hpp>

namespace objmon {
namespace detail {

/// Leaves out parameters and anonymous namespaces, which are long, and which the line implies.
[[nodiscard]] inline std::string brief_text(source_frame frame) {
  std::string& name = frame.function;
  constexpr std::string_view unnamed = "(anonymous namespace)::";
  for (std::size_t at = 0; (at = name.find(unnamed, at)) != std::string::npos;) {
    name.erase(at, unnamed.size());
  }
  std::size_t index = name.rfind(')');
  if (index != std::string::npos &&
      name.find_first_not_of("const &", index + 1) == std::string::npos) {
    for (int depth = 1; depth != 0 && index != 0;) {
      const char letter = name[--index];
      depth += int{letter == ')'} - int{letter == '('};
    }
    if (index != 0 && !name.substr(0, index).ends_with("operator")) {
      name.resize(index);
    }
  }
  return frame_text(frame);
}

/// One of a profile's lists, summed by its innermost frames.
class site_ranking {
 public:
  explicit site_ranking(const std::vector<site_counts>& stacks) {
    for (const site_counts& stack : stacks) {
      const std::vector<std::string> steps = steps_of(stack);
      row& sum = rows_[title_of(stack, steps)];
      sum.time_lost += stack.time_lost;
      sum.knock_on += stack.knock_on;
      sum.count += stack.count;
      if (steps.size() > 1) {
        sum.paths[steps[1] + (steps.size() > 2 ? ", " + steps[2] : "")] += stack.time_lost;
      }
    }
  }

  [[nodiscard]] std::string text(std::size_t most_rows, bool with_knock_on) const {
    const auto ranked = heaviest_first(rows_, [](const row& sum) { return sum.weight(); });
    std::string text;
    for (std::size_t index = 0; index < ranked.size() && index < most_rows; ++index) {
      const auto& [title, sum] = *ranked[index];
      std::string figures = milliseconds_column(sum.time_lost);
      figures += with_knock_on ? milliseconds_column(sum.knock_on) : "";
      figures += column(std::to_string(sum.count));
      text.append(figures).append("  ").append(title) += '\n';
      text += paths_text(sum, figures.size() + 4);
    }
    return text + rows_left_out(ranked.size(), most_rows);
  }

 private:
  struct row {
    nanoseconds time_lost = 0;
    nanoseconds knock_on = 0;
    std::uint64_t count = 0;
    std::map<std::string, nanoseconds> paths;

    [[nodiscard]] nanoseconds weight() const noexcept { return time_lost + knock_on; }
  };

  template <class Map, class Weigh>
  static std::vector<const typename Map::value_type*> heaviest_first(const Map& all, Weigh weigh) {
    std::vector<const typename Map::value_type*> ranked;
    ranked.reserve(all.size());
    for (const auto& entry : all) {
      ranked.push_back(&entry);
    }
    std::ranges::sort(ranked, std::greater{}, [&](auto* entry) { return weigh(entry->second); });
    return ranked;
  }

  static std::vector<std::string> steps_of(const site_counts& stack) {
    std::vector<std::string> steps;
    const auto add = [&steps](const std::vector<source_frame>& frames, const char* lead) {
      for (const source_frame& frame : frames) {
        steps.push_back(std::exchange(lead, "from ") + brief_text(frame));
      }
    };
    add(stack.frames, "in ");
    add(stack.release_frames, "until ");
    return steps;
  }

  static std::string title_of(const site_counts& stack, const std::vector<std::string>& steps) {
    std::string title = stack.monitor + ' ' + (steps.empty() ? "in an unknown place" : steps[0]);
    return stack.awaited.empty() ? title : title + ", stalled on " + stack.awaited;
  }

  /// The callers tell sites apart where all of them lock through one function.
  static std::string paths_text(const row& sum, std::size_t indent) {
    constexpr std::size_t most_paths = 3;
    const auto ranked = heaviest_first(sum.paths, std::identity{});
    std::string text;
    for (std::size_t index = 0; index < ranked.size() && index < most_paths; ++index) {
      const auto& [path, time] = *ranked[index];
      text.append(indent, ' ');
      text += ranked.size() > 1 ? time_text(time, millisecond) + " ms " : "";
      text += path + '\n';
    }
    return text;
  }

  std::map<std::string, row> rows_;
};

[[nodiscard]] inline std::string folded_line(const char* root, const site_counts& stack) {
  std::string line = root;
  const auto add = [&line](std::string frame) {
    std::ranges::replace(frame, ';', ':');  // The format has no escape for its separator.
    line += ';' + frame;
  };
  for (const auto* frames : {&stack.release_frames, &stack.frames}) {
    std::for_each(frames->rbegin(), frames->rend(),
                  [&add](const source_frame& frame) { add(brief_text(frame)); });
  }
  add(stack.awaited.empty() ? stack.monitor : stack.monitor + ", stalled on " + stack.awaited);
  return line + ' ' + std::to_string(stack.time_lost) + '\n';
}

}  // namespace detail

/// Describes a profile in three tables, of its causes, victims and waiters. Each sums the stacks of
/// a call site, and has at most `most_rows` sites.
[[nodiscard]] inline std::string to_string(const lock_profile& profile,
                                           std::size_t most_rows = 10) {
  using detail::site_ranking;
  std::string text = "Causes: holds that others waited for\n";
  text += "     lost ms knock-on ms       holds\n";
  text += site_ranking{profile.causes}.text(most_rows, true);
  text += detail::milliseconds_column(profile.between_holds) + " ms more between holds\n";
  if (!profile.victims.empty()) {
    text += "\nVictims: holds that others waited for while the holder was stalled\n";
    text += "     lost ms       holds\n" + site_ranking{profile.victims}.text(most_rows, false);
  }
  text += "\nWaiters\n     lost ms      stalls\n";
  text += site_ranking{profile.waiters}.text(most_rows, false);
  if (profile.dropped != 0) {
    text += "\nFull tables have dropped " + detail::time_text(profile.dropped, millisecond);
    text += " ms from these lists\n";
  }
  return text;
}

/// The stacks of a profile in the folded format that `flamegraph.pl` and speedscope read, with
/// times in nanoseconds. Their roots are `causes`, `victims` and `waiters`, and their leaves are
/// the monitors.
[[nodiscard]] inline std::string to_folded_stacks(const lock_profile& profile) {
  std::string text;
  for (const auto& [root, stacks] :
       {std::pair{"causes", &profile.causes}, std::pair{"victims", &profile.victims},
        std::pair{"waiters", &profile.waiters}}) {
    for (const site_counts& stack : *stacks) {
      text += detail::folded_line(root, stack);
    }
  }
  return text;
}

}  // namespace objmon
