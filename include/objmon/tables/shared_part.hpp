// The diagnostics' share of the process-wide state. Each part is made on first use.
#pragma once

#include <cstddef>
#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/process/process.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/util/create_once.hpp>
#include <objmon/util/fixed_array.hpp>

namespace objmon::detail {

enum class part : std::uint8_t {
  names,
  order_stamps,
  order_chains,
  order_graph,
  counts,
  stalls,
  sites,
  profiled_modules,
  recording,
  tracy_locks,
  tracy_stalls,
  histories
};

struct part_index {
  fixed_array<arch::atomic<void*>, static_cast<std::size_t>(part::histories) + 1> places{};
};

/// The caller may hold a bucket lock, which rules out malloc and the user's failure handler.
template <class T>
T& part_at(arch::atomic<void*>& place) noexcept {
  T* made = create_once<T, platform>(place);
  if (made == nullptr) {
    abort_on_failure({failure_cause::out_of_memory, nullptr, "out of memory for diagnostics"});
  }
  return *made;
}

template <class T>
T& find_part() noexcept {
  auto& index = part_at<part_index>(process().diagnostics);
  return part_at<T>(index.places[static_cast<std::size_t>(T::place)]);
}

[[nodiscard]] OBJMON_INLINE bool has_part(part place) noexcept {
  const auto* index = find_created<part_index>(platform::process_wide<process_state>().diagnostics);
  return index != nullptr &&
         find_created<void>(index->places[static_cast<std::size_t>(place)]) != nullptr;
}

/// The one object, for all modules, of a type that names its `part` as `place`.
template <class T>
OBJMON_INLINE T& shared_part() noexcept {
  return module_cache<T>::template get<find_part<T>>();
}

}  // namespace objmon::detail
