// What mixed_side.cpp offers, once with the run-time checks and once without.
#pragma once

#include <cstddef>
#include <mutex>

#include <objmon/objmon.hpp>

namespace mixed {

template <int Rank>
using monitor = objmon::basic_object_monitor<objmon::rank<Rank>>;
template <int Rank>
using foreign = objmon::ranked<std::recursive_mutex, Rank>;

/// Ways to use one lock, which is passed as the address of its own type.
struct operations {
  void (*lock)(void*);
  void (*unlock)(void*);
  /// Through std::unique_lock, of which the linker keeps one side's copy.
  void (*lock_by_wrapper)(void*);
  void (*unlock_by_wrapper)(void*);
  void (*hold_by_locker)(void*);
};

struct side {
  operations high_monitor, low_monitor, high_foreign, low_foreign;
  std::size_t sizes;
};

extern const side checked;
extern const side unchecked;

}  // namespace mixed
