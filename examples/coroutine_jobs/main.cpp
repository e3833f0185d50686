// Jobs that stream assets from one disk. Each keeps its locks while it is suspended for a read, and
// may go on from there on another thread.
#include <array>
#include <cstddef>
#include <cstdio>
#include <cstdlib>

#include <objmon/coroutine.hpp>
#include <objmon/objmon.hpp>

#include "job_pool.hpp"

namespace {

constexpr std::size_t asset_count = 100;
constexpr std::size_t users_per_asset = 200;

struct asset {
  objmon::basic_async_mutex<objmon::rank<30>> mutex;
  bool is_loaded = false;
  std::size_t contents = 0;
};

struct disk {
  objmon::basic_async_mutex<objmon::rank<20>> mutex;
  std::size_t position = 0;
  std::size_t reads = 0;
};

// Never held across a suspension, so a monitor will do.
struct statistics {
  objmon::basic_object_monitor<objmon::rank<10>> monitor;
  std::size_t right_uses = 0;
};

struct game {
  job_pool pool;
  std::array<asset, asset_count> assets;
  disk drive;
  statistics totals;
};

// The first job that wants an asset loads it. The others wait, and keep no thread from working.
job use_asset(game& state, std::size_t index) {
  asset& wanted = state.assets[index];
  const auto asset_hold = co_await wanted.mutex.lock_async(state.pool.scheduler());
  if (!wanted.is_loaded) {
    // With asset_hold as the proof, taking these two in the other order would not compile.
    const auto disk_hold =
        co_await state.drive.mutex.lock_async(state.pool.scheduler(), asset_hold);
    state.drive.position = index;
    co_await state.pool.yield();  // Stands for the read.
    wanted.contents = state.drive.position;
    wanted.is_loaded = true;
    ++state.drive.reads;
  }
  const objmon::mutex_locker lock{state.totals.monitor, asset_hold};
  state.totals.right_uses += wanted.contents == index ? 1 : 0;
}

}  // namespace

int main() {
  constexpr std::size_t jobs = asset_count * users_per_asset;
  game state;
  for (std::size_t number = 0; number < jobs; ++number) {
    state.pool.add(use_asset(state, number % asset_count));
  }
  state.pool.run(4);

  std::printf("%zu of %zu jobs saw the right asset, after %zu reads of %zu assets\n",
              state.totals.right_uses, jobs, state.drive.reads, asset_count);
  const bool is_right = state.totals.right_uses == jobs && state.drive.reads == asset_count;
  return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
