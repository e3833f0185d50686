// A small game-style job system, once on objmon and once on the standard library.
#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <mutex>
#include <objmon/objmon.hpp>
#include <optional>
#include <string_view>
#include <thread>

#include "game.hpp"
#include "states.hpp"
#include "std_monitor.hpp"

namespace {

using objmon_game = game<objmon::object_monitor>;
using std_game = game<std_monitor, std::mutex>;

struct match {
  int frames;
  unsigned threads = std::clamp(std::thread::hardware_concurrency(), 2U, 4U);
  std::uint64_t expected_digest = std_game{}.play(frames, 0);
  bool all_right = true;

  template <class Game>
  double microseconds_per_frame() {
    Game world;
    const auto start = std::chrono::steady_clock::now();
    const std::uint64_t digest = world.play(frames, threads - 1);
    const std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;
    all_right = all_right && digest == expected_digest;
    return took.count() / frames;
  }
};

using timings = std::array<double, 5>;

double median(timings values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

bool compare_speed(int frames) {
  match games{frames};
  std::printf("\n%d frames of %u entities, each with its own lock, on %u threads:\n", frames,
              objmon_game::entity_count, games.threads);
  timings ours{};
  timings standard{};
  for (std::size_t round = 0; round < ours.size(); ++round) {
    ours[round] = games.microseconds_per_frame<objmon_game>();
    standard[round] = games.microseconds_per_frame<std_game>();
  }
  std::printf("  objmon    %8.1f us a frame, %2zu bytes a lock, %.1fx the speed\n", median(ours),
              sizeof(objmon::object_monitor), median(standard) / median(ours));
  std::printf("  standard  %8.1f us a frame, %2zu bytes a lock\n", median(standard),
              sizeof(std::mutex));
  std::puts(games.all_right ? "Every run ended in the same world as a run on one thread."
                            : "WRONG RESULT: a run ended in another world than on one thread.");
  return games.all_right;
}

std::optional<int> parse_frames(std::string_view text) {
  int frames = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), frames);
  const bool valid = error == std::errc{} && end == text.end() && frames > 0;
  return valid ? std::optional{frames} : std::nullopt;
}

}  // namespace

int main(int argc, char** argv) {
  const std::optional<int> frames = argc > 1 ? parse_frames(argv[1]) : 5000;
  if (!frames || argc > 2) {
    std::fputs("Usage: job_system [FRAMES], where FRAMES is a whole number above 0\n", stderr);
    return 2;
  }
  std::puts("One object_monitor, step by step:");
  const bool states_right = show_states();
  const bool games_right = compare_speed(*frames);
  return states_right && games_right ? 0 : 1;
}
