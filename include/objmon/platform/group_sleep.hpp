// What a port adds if one system call can wake any chosen few of many sleepers.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include <objmon/platform/time.hpp>

namespace objmon {

/// A place where threads sleep so that they can be woken together. It is optional: a port names it
/// as its `semaphore::group`, and the waiters of a `notify_all` then cost one wake-up between them.
///
/// - `ticket()` gives a number that every `wake` changes.
/// - `sleep_until(ticket, bit, at)` sleeps unless the ticket is out of date. It may return early.
/// - `wake(bits)` changes the ticket, and then wakes every sleeper whose bit is among those.
///
/// None of them has to order memory. Its constructor must be usable in a constant expression.
template <class G>
concept sleep_group =
    std::default_initializable<G> && requires(G group, std::uint32_t number, nanoseconds at) {
      { group.ticket() } -> std::same_as<std::uint32_t>;
      group.sleep_until(number, number, at);
      group.wake(number);
    };

namespace detail {

/// Keeps the core compiling on any other port, where no thread joins a group.
struct no_sleep_group {
  [[nodiscard]] static std::uint32_t ticket() noexcept { return 0; }
  static void sleep_until(std::uint32_t /*ticket*/, std::uint32_t /*bit*/,
                          nanoseconds /*at*/) noexcept {}
  static void wake(std::uint32_t /*bits*/) noexcept {}
};

template <class Semaphore>
struct group_of : std::type_identity<no_sleep_group> {};

template <class Semaphore>
  requires sleep_group<typename Semaphore::group>
struct group_of<Semaphore> : std::type_identity<typename Semaphore::group> {};

}  // namespace detail
}  // namespace objmon
