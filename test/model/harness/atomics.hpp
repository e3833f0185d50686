// The model's side of the atomic seam. Each access carries its place in the source.
#pragma once

#include <cstdint>
#include <type_traits>

#include "model/harness/engine.hpp"

namespace model {

/// `Self` provides `cell()`.
template <class Self, class T>
class atomic_operations {
  using order = engine::order;

 public:
  T load(order how, site where = site::current()) const noexcept {
    return decode(engine::load(word(), how, where));
  }

  void store(T value, order how, site where = site::current()) noexcept {
    engine::store(word(), encode(value), how, where);
  }

  T exchange(T value, order how, site where = site::current()) noexcept {
    return decode(engine::exchange(word(), encode(value), how, where));
  }

  T fetch_add(T value, order how, site where = site::current()) noexcept {
    return decode(engine::fetch_add(word(), encode(value), encode(~T{}), how, where));
  }

  T fetch_sub(T value, order how, site where = site::current()) noexcept {
    return fetch_add(T{} - value, how, where);
  }

  bool compare_exchange_strong(T& expected, T value, order success, order failure,
                               site where = site::current()) noexcept {
    std::uint64_t seen = encode(expected);
    const bool changed =
        engine::compare_exchange(word(), seen, encode(value), success, failure, where);
    expected = decode(seen);
    return changed;
  }

 private:
  friend Self;
  atomic_operations() = default;

  static std::uint64_t encode(T value) noexcept {
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<std::uintptr_t>(value);
    } else {
      return static_cast<std::uint64_t>(value);
    }
  }

  static T decode(std::uint64_t bits) noexcept {
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<T>(static_cast<std::uintptr_t>(bits));
    } else {
      return static_cast<T>(bits);
    }
  }

  engine::cell& word() const noexcept { return static_cast<const Self*>(this)->cell(); }
};

}  // namespace model

namespace objmon::arch {

template <class T>
class atomic : public model::atomic_operations<atomic<T>, T> {
 public:
  atomic() noexcept : atomic{T{}} {}
  explicit atomic(T value) noexcept
      : cell_{&model::engine::make_cell(this, atomic::encode(value))} {}
  atomic(const atomic&) = delete;
  atomic& operator=(const atomic&) = delete;
  ~atomic() { model::engine::destroy(*cell_); }

  [[nodiscard]] model::engine::cell& cell() const noexcept { return *cell_; }

 private:
  model::engine::cell* cell_;
};

template <class T>
class static_atomic : public model::atomic_operations<static_atomic<T>, T> {
 public:
  constexpr static_atomic() noexcept = default;

  [[nodiscard]] model::engine::cell& cell() const noexcept {
    return model::engine::static_cell(this);
  }
};

inline constexpr auto relaxed = model::engine::order::relaxed;
inline constexpr auto acquire = model::engine::order::acquire;
inline constexpr auto release = model::engine::order::release;
inline constexpr auto acq_rel = model::engine::order::acq_rel;

inline void compiler_fence(model::site where = model::site::current()) noexcept {
  model::engine::light_fence(where);
}

inline void acquire_fence(model::site where = model::site::current()) noexcept {
  model::engine::fence(acquire, where);
}

inline void release_fence(model::site where = model::site::current()) noexcept {
  model::engine::fence(release, where);
}

inline void full_fence(model::site where = model::site::current()) noexcept {
  model::engine::full_fence(where);
}

}  // namespace objmon::arch
