// The two ways to make a wait interruptible.
#pragma once

#include <concepts>
#include <version>

#include <objmon/core/context.hpp>
#include <objmon/core/wait.hpp>

// <stop_token> takes longer to compile than all the rest, and whoever has a token has included it.
// Declaring its names instead is safe only in a library whose namespaces are known.
#if defined(__cpp_lib_jthread) && defined(__GLIBCXX__) && !_GLIBCXX_INLINE_VERSION
// NOLINTBEGIN(cert-dcl58-cpp): these only repeat the library's declarations
namespace std {
class stop_token;
template <class>
class stop_callback;
}  // namespace std
// NOLINTEND(cert-dcl58-cpp)
#elif defined(__cpp_lib_jthread)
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
template <std::same_as<std::stop_token> Token>
class interrupt_watch<Token> {
 public:
  explicit interrupt_watch(const Token& token) noexcept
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
