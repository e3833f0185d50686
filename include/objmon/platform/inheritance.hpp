// What a port adds if its kernel can lend a blocked thread's priority to the holder of a lock.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include <objmon/arch/atomic.hpp>
#include <objmon/platform/concept.hpp>
#include <objmon/platform/time.hpp>

namespace objmon {

/// A monitor's four bytes, in the kernel's own format. Zero is unlocked.
using kernel_word = arch::atomic<std::uint32_t>;

/// The result of a `priority_inheritor`'s attempt to lock.
enum class kernel_verdict : std::uint8_t {
  /// The caller holds the mutex.
  acquired,
  /// Another thread holds it. This may be the answer before the time has come.
  busy,
  /// The holder has exited.
  abandoned,
  /// The port has no mutex left.
  exhausted,
};

/// One thread's use of the kernel's mutexes with priority inheritance, which are not recursive.
/// Each context keeps one.
///
/// - `lock_until(word, at)` is an acquire operation, and never blocks if the time is zero.
/// - `unlock(word)` is a release operation, and leaves the word alone once it has released.
/// - `guard` is an `internal_lock` that neither spins nor lets a lower priority delay it.
/// - `is_holder(value)` is optional, and says whether this thread holds a word of that value. That
///   tells a monitor which was zeroed while held from one that is still held.
/// - Where processes fork, `adopt(word)` makes a new object the holder of what the old one held,
///   and `holder_stayed_behind(word)` says whether the holder is a thread that the child lacks.
template <class I>
concept priority_inheritor = std::default_initializable<I> && internal_lock<typename I::guard> &&
                             requires(I thread, kernel_word& word, nanoseconds at) {
                               { thread.lock_until(word, at) } -> std::same_as<kernel_verdict>;
                               thread.unlock(word);
                             };

/// An inheritor whose word says who holds it and how deeply, so that holds need no table and have
/// a fast path. These members are static, and any code may call the first three.
///
/// - `try_enter<n>(word)` takes a free word, or adds a level to a hold of fewer than `n`.
/// - `try_leave<may_release>(word)` drops a level, but the last only if `may_release(word)`.
/// - `levels(value, id)` is how many levels of a word the context with that id holds.
/// - `set_levels(word, n)` is for the holder, and takes from one to `most_levels`.
/// - `holds()` is how many words the caller holds, and `is_holder` is not optional.
///
/// The first two may fail for any reason, and then change nothing.
template <class I>
concept recursive_inheritor =
    priority_inheritor<I> && requires(kernel_word& word, std::uint32_t number) {
      { I::template try_enter<1>(word) } -> std::same_as<bool>;
      { I::template try_leave<nullptr>(word) } -> std::same_as<bool>;
      { I::levels(number, number) } -> std::same_as<std::uint32_t>;
      I::set_levels(word, I::most_levels);
      { I::is_holder(number) } -> std::same_as<bool>;
      { I::holds() } -> std::same_as<std::uint32_t>;
    };

/// A port whose `inheritor` is a `priority_inheritor`. `queue::priority_inherit` needs one.
template <class P>
concept inheriting_port = priority_inheritor<typename P::inheritor>;

namespace detail {

/// Keeps the core compiling on any other port. No monitor there can name the policy that uses it.
struct no_inheritor {
  struct guard {
    void lock() noexcept {}
    void unlock() noexcept {}
  };

  kernel_verdict lock_until(kernel_word& /*word*/, nanoseconds /*at*/) noexcept {
    return kernel_verdict::exhausted;
  }
  void unlock(kernel_word& /*word*/) noexcept {}
};

/// For a word that the thread has locked and not unlocked.
template <class Inheritor>
[[nodiscard]] bool is_kernel_holder(Inheritor& thread, std::uint32_t value) noexcept {
  if constexpr (requires { thread.is_holder(value); }) {
    return value != 0 && thread.is_holder(value);
  } else {
    return value != 0;
  }
}

/// For any thread. False where the port cannot tell.
template <class Inheritor>
[[nodiscard]] bool is_named_holder(const Inheritor& thread, std::uint32_t value) noexcept {
  if constexpr (requires { thread.is_named_in(value); }) {
    return thread.is_named_in(value);
  } else {
    return false;
  }
}

template <class Port>
struct inheritor_of : std::type_identity<no_inheritor> {};

template <inheriting_port Port>
struct inheritor_of<Port> : std::type_identity<typename Port::inheritor> {};

}  // namespace detail
}  // namespace objmon
