// The two ways to make a wait interruptible.
#pragma once

#include <version>

#include <objmon/core/thread/context.hpp>
#include <objmon/core/thread/interrupt.hpp>

#ifdef __cpp_lib_jthread
#include <stop_token>
#endif

namespace objmon {

/// The type of `interruptible`.
struct interruptible_t {
  explicit interruptible_t() = default;
};

/// Pass this as a wait's first argument, and `context_handle::interrupt` can end that wait.
/// Locking, and every other wait, ignore an interrupt and leave it pending.
inline constexpr interruptible_t interruptible{};

namespace detail {

/// Supplies the flag that a wait watches, for the length of that wait.
template <class Source>
class interrupt_watch;

template <>
class interrupt_watch<interruptible_t> {
 public:
  explicit interrupt_watch(interruptible_t /*tag*/) noexcept {}

  [[nodiscard]] static interrupt_flag* flag() noexcept { return &current_context().interrupted; }
};

#ifdef __cpp_lib_jthread
template <>
class interrupt_watch<std::stop_token> {
 public:
  explicit interrupt_watch(const std::stop_token& token) noexcept
      : on_stop_{token, raiser{&stopped_, &current_context()}} {}

  [[nodiscard]] interrupt_flag* flag() noexcept { return &stopped_; }

 private:
  struct raiser {
    interrupt_flag* flag;
    context* target;

    void operator()() const noexcept { raise_interrupt(*flag, *target); }
  };

  interrupt_flag stopped_{0};
  std::stop_callback<raiser> on_stop_;
};
#endif

}  // namespace detail

/// What can cancel a wait: `interruptible`, or a `std::stop_token`.
template <class Source>
concept interrupt_source = requires { sizeof(detail::interrupt_watch<Source>); };

}  // namespace objmon
