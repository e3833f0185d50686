// One thread calls an operation on one object, on thousands or on a million. The operation
// increments a count, which is checked.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "harness/registry.hpp"
#include "workloads/locking.hpp"

namespace bench {

template <class Object>
std::uint32_t count_of(const Object& object) {
  if constexpr (requires { object.count; }) {
    return object.count;
  } else {
    return *object.lock();
  }
}

template <class Object, class... Other>
Object object_of(void (*)(Object&, Other&...));

// Visits every object once a round, in an order that no prefetcher guesses. An operation on two
// objects also gets the next one. size.locks is a power of two.
template <auto Operation>
void in_turn(benchmark::State& state, const shape& size) {
  using object = decltype(object_of(Operation));
  constexpr bool takes_two = std::invocable<decltype(Operation), object&, object&>;
  const int count = std::max(size.locks, takes_two ? 2 : 1);
  const int batch = std::max(count, 4096);
  std::vector<object> storage(static_cast<std::size_t>(count));
  object* const objects = storage.data();
  const std::size_t mask = storage.size() - 1;

  while (state.KeepRunningBatch(batch)) {
    std::size_t index = 0;
    for (int left = batch; left != 0; --left) {
      object& target = objects[index];
      index = ((5 * index) + 1) & mask;
      if constexpr (takes_two) {
        Operation(target, objects[index]);
      } else {
        Operation(target);
      }
    }
  }
  const auto rounds = static_cast<std::uint32_t>(state.iterations() / count);
  for (const object& each : storage) {
    require(count_of(each) == rounds, "no increment is lost");
  }
}

template <class Mutex, template <class...> class Guard>
[[gnu::noinline]] static void under(counter<Mutex>& target) {
  const Guard<Mutex> hold{target.mutex};
  ++target.count;
}

// A row for each size.
inline void add_interface(const std::string& name, const std::string& title,
                          const std::vector<contestant>& contestants) {
  for (const auto& [suffix, objects] : {std::pair{"/1", 1}, {"/4k", 1 << 12}, {"/1M", 1 << 20}}) {
    const add_row added{{
        .name = "interfaces/" + name + suffix,
        .title = title + ", " + std::to_string(objects) + " object(s)",
        .size = {.locks = objects},
        .run_length = 0.5,
        .contestants = contestants,
    }};
  }
}

}  // namespace bench
