#include "hunt/verdict.hpp"

#include <algorithm>
#include <array>
#include <sstream>

namespace bench::hunt {
namespace {

// The noise floors. A lower figure of the standard library's is raised to the floor.
constexpr int wait_floor_ns = 1000;   // below it are the clock and a few cache misses
constexpr int cpu_floor_percent = 2;  // of one core; below it are the run's own timers and wakes
// With fewer operations or timed waits than this by the standard library, nothing is compared.
constexpr int fewest_samples = 30;

struct comparison {
  double ours_ns = 0;
  double theirs_ns = 0;
  double factor = 0;  // 0 where there is too little to compare
  // For waits: the means of the slowest hundredths.
  double ours_beyond_ns = 0;
  double theirs_beyond_ns = 0;
};

double per_operation(double seconds, const figures& run) {
  return seconds * 1e9 / std::max(run.operations, 1.0);
}

comparison compare(double ours_ns, double theirs_ns, double floor_ns, double samples) {
  const bool enough = samples >= fewest_samples;
  return {ours_ns, theirs_ns, enough ? ours_ns / std::max(theirs_ns, floor_ns) : 0};
}

comparison compare_time(const pair_of_runs& pair) {
  return compare(per_operation(pair.ours.seconds, pair.ours),
                 per_operation(pair.theirs.seconds, pair.theirs), 0, pair.theirs.operations);
}

comparison compare_cpu(const pair_of_runs& pair) {
  const double floor_seconds = pair.theirs.seconds * cpu_floor_percent / 100;
  return compare(per_operation(pair.ours.cpu_seconds, pair.ours),
                 per_operation(pair.theirs.cpu_seconds, pair.theirs),
                 per_operation(floor_seconds, pair.theirs), pair.theirs.operations);
}

template <tail figures::* Waits>
comparison compare_waits(const pair_of_runs& pair) {
  const tail& ours = pair.ours.*Waits;
  const tail& theirs = pair.theirs.*Waits;
  comparison result =
      compare(ours.p99_ns, theirs.p99_ns, wait_floor_ns, static_cast<double>(theirs.samples));
  result.ours_beyond_ns = ours.beyond_ns;
  result.theirs_beyond_ns = theirs.beyond_ns;
  return result;
}

struct cost {
  const char* name;
  comparison (*compare)(const pair_of_runs&);
};

constexpr std::array costs{
    cost{"time per operation", compare_time},
    cost{"CPU per operation", compare_cpu},
    cost{"p99 wait", compare_waits<&figures::waits>},
    cost{"the first thread's p99 wait", compare_waits<&figures::first_thread_waits>},
    cost{"writers' p99 wait", compare_waits<&figures::writers_waits>},
};

finding finding_from(const cost& judged, const comparison& median) {
  std::ostringstream text;
  text.precision(1);
  text << std::fixed << median.factor << "x " << judged.name << ": "
       << duration_text(median.ours_ns) << ", std " << duration_text(median.theirs_ns);
  if (median.theirs_beyond_ns > 0) {
    text << "; beyond it " << duration_text(median.ours_beyond_ns) << ", std "
         << duration_text(median.theirs_beyond_ns);
  }
  return {median.factor, text.str(), median.ours_beyond_ns < median.theirs_beyond_ns};
}

}  // namespace

std::vector<finding> broken_limits(const std::vector<pair_of_runs>& pairs, int excused) {
  std::vector<finding> found;
  for (const cost& judged : costs) {
    std::vector<comparison> all(pairs.size());
    std::transform(pairs.begin(), pairs.end(), all.begin(), judged.compare);
    std::ranges::sort(all, {}, &comparison::factor);
    const std::size_t deciding = std::min(static_cast<std::size_t>(excused), all.size() - 1);
    if (all[deciding].factor > tolerated_factor) {
      found.push_back(finding_from(judged, all[all.size() / 2]));
    }
  }
  std::ranges::sort(found, std::greater{}, &finding::factor);
  return found;
}

std::string describe(const figures& run) {
  std::string text = duration_text(per_operation(run.seconds, run)) + " per operation, CPU " +
                     duration_text(per_operation(run.cpu_seconds, run));
  if (run.waits.samples > 0) {
    text += ", p99 wait " + duration_text(run.waits.p99_ns);
  }
  if (run.first_thread_waits.samples > 0) {
    text += ", the first thread's " + duration_text(run.first_thread_waits.p99_ns);
  }
  if (run.writers_waits.samples > 0) {
    text += ", writers' " + duration_text(run.writers_waits.p99_ns);
  }
  return text;
}

std::string describe_floors() {
  return "Noise floors: a p99 wait of " + duration_text(wait_floor_ns) + ", " +
         std::to_string(cpu_floor_percent) + "% of a core, and " + std::to_string(fewest_samples) +
         " samples.";
}

}  // namespace bench::hunt
