// The data that a multi_locker gives access to.
#pragma once

#include <cstddef>

#include <objmon/arch/compiler.hpp>
#include <objmon/lockers/guarded.hpp>

namespace objmon::detail {

template <class... Arguments>
inline constexpr std::size_t guarded_count = (std::size_t{guarded_type<Arguments>} + ... + 0);

/// Refers to the `guarded` values among the arguments, and is empty if there are none.
template <class... Arguments>
struct multi_data {};

template <class Other, class... Rest>
struct multi_data<Other, Rest...> : multi_data<Rest...> {
  template <class... Later>
  OBJMON_INLINE explicit multi_data(const Other& /*skipped*/, Later&... later) noexcept
      : multi_data<Rest...>{later...} {}
};

template <guarded_type Guarded, class... Rest>
struct multi_data<Guarded, Rest...> : multi_data<Rest...> {
  template <class... Later>
  OBJMON_INLINE explicit multi_data(Guarded& first, Later&... later) noexcept
      : multi_data<Rest...>{later...}, data{first} {}

  template <std::size_t Index>
  [[nodiscard]] auto& get() const noexcept {
    if constexpr (Index == 0) {
      return guarded_access::value(data);
    } else {
      return multi_data<Rest...>::template get<Index - 1>();
    }
  }

  Guarded& data;
};

}  // namespace objmon::detail
