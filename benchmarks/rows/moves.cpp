// What a collector pays to move monitors, beside copying their bytes.
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <latch>
#include <new>
#include <objmon/safepoint.hpp>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "harness/registry.hpp"

namespace bench {
namespace {

struct payload {
  std::uint64_t fields[3] = {};
};

struct heap_object {
  objmon::java_monitor header;
  payload data;
};

using semispace = std::vector<heap_object>;

// Each is a call, as a collector's evacuation of one object is, so that no loop is merged into one
// large copy.
[[gnu::noinline]] void copy_bytes(heap_object& from, heap_object& to) {
  std::memcpy(static_cast<void*>(&to), static_cast<const void*>(&from), sizeof from);
}

[[gnu::noinline]] void move_monitor(heap_object& from, heap_object& to) {
  auto* copy = new (&to) heap_object{{}, from.data};
  require(from.header.move_to(copy->header), "a stopped thread's monitor moves");
}

// The time for each object of `size.locks`. A mutator holds every `size.uses`-th, if that is not
// zero. Its catching up after each collection is part of the time.
template <auto Evacuate>
void collect(benchmark::State& state, const shape& size) {
  using clock = std::chrono::steady_clock;
  const auto count = static_cast<std::size_t>(size.locks);
  semispace from(count);
  semispace to(count);
  const auto for_each_held = [&](void (objmon::java_monitor::*use)() noexcept) {
    for (std::size_t index = 0; size.uses != 0 && index < count;
         index += static_cast<std::size_t>(size.uses)) {
      (from[index].header.*use)();
    }
  };
  std::latch holding{1};
  std::atomic<bool> is_over{false};
  objmon::context_handle holder;
  const std::jthread mutator{[&] {
    const objmon::mutator_scope scope;
    holder = objmon::this_context();
    for_each_held(&objmon::java_monitor::lock);
    holding.count_down();
    while (!is_over.load(std::memory_order_relaxed)) {
      objmon::safepoint_poll();
    }
    for_each_held(&objmon::java_monitor::unlock);
  }};
  holding.wait();

  const auto run_once = [&] {
    clock::time_point began;
    {
      const objmon::stop_the_world stop;
      began = clock::now();
      for (std::size_t index = 0; index < count; ++index) {
        Evacuate(from[index], to[index]);
      }
      std::swap(from, to);
      if (size.uses == 0) {
        return clock::now() - began;
      }
    }
    objmon::handshake(holder, [] {});  // It polls only once it has caught up.
    return clock::now() - began;
  };
  run_once();
  for ([[maybe_unused]] auto iteration : state) {
    const auto end = clock::now() + std::chrono::duration<double>{size.seconds};
    std::chrono::duration<double> spent{};
    double objects = 0;
    do {
      spent += run_once();
      objects += static_cast<double>(count);
    } while (clock::now() < end);
    state.SetIterationTime(spent.count() / objects);
  }
  is_over = true;
}

row moving_row(int count, int stride, const std::string& name, const std::string& which) {
  row made{.name = "move-" + std::to_string(count) + "-" + name,
           .title = "Moving each of " + std::to_string(count) + " objects of 32 bytes, " + which,
           .size = {.threads = 1, .locks = count, .uses = stride},
           .contestants = {{"objmon", role::subject, collect<move_monitor>}}};
  if (stride == 0) {
    made.contestants.push_back({"memcpy", role::reference, collect<copy_bytes>});
  }
  return made;
}

const at_start rows{[] {
  for (const int count : {10'000, 100'000}) {
    const add_row idle{moving_row(count, 0, "idle", "none of them locked")};
    const add_row some{moving_row(count, 100, "some", "1% of them locked")};
    const add_row all{moving_row(count, 1, "all", "all of them locked")};
  }
}};

}  // namespace
}  // namespace bench
