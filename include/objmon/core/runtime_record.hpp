// The part of a context that serves runtimes: its name, and where it stands with safepoints.
#pragma once

#include <cstddef>
#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/core/fixed_array.hpp>
#include <objmon/core/waiter.hpp>

namespace objmon {

/// A copy of the name of a thread or fiber, as `context_handle::name` returns it. It holds the text
/// itself, and starts empty.
class context_name {
 public:
  /// The length of the longest name, in bytes.
  static constexpr std::size_t max_size = 47;

  /// Copies the text. If that is null or longer than `max_size`, returns false and changes nothing.
  constexpr bool assign(const char* text) noexcept {
    context_name copy;
    for (std::size_t at = 0; text != nullptr && at <= max_size; ++at) {
      copy.letters_[at] = text[at];
      if (text[at] == '\0') {
        *this = copy;
        return true;
      }
    }
    return false;
  }

  /// The text, which ends in a zero byte and is valid for as long as this object is.
  [[nodiscard]] constexpr const char* c_str() const noexcept { return &letters_[0]; }
  /// Whether the text has no characters.
  [[nodiscard]] constexpr bool empty() const noexcept { return letters_[0] == '\0'; }

  /// Compares the text with that of another name, or with a C string.
  friend bool operator==(const context_name&, const context_name&) = default;

  friend constexpr bool operator==(const context_name& name, const char* text) noexcept {
    context_name other;
    return other.assign(text) && name == other;
  }

 private:
  detail::fixed_array<char, max_size + 1> letters_{};
};

namespace detail {

struct context;

/// Values of `runtime_record::state`.
///
///   state      counts as stopped          who leaves it, and for what
///   safe       yes                        itself, for running, with a full fence
///   in_region  only after a heavy fence   itself, for running, with a compiler fence
///   running    no                         itself, for any other
///   stopped    yes                        whoever withdraws its last stop request, for running
///
/// A thread reads its stop requests after each change, and a requester reads the state after each
/// request, with those fences between: at least one sees the other. `running` may be shown for a
/// moment by a thread that then finds a request and goes back.
struct run_state {
  static constexpr std::uint32_t safe = 0;  ///< Blocked, or no mutator at all.
  static constexpr std::uint32_t in_region = 1;
  static constexpr std::uint32_t running = 2;
  static constexpr std::uint32_t stopped = 3;
};

/// But for the owner's changes of `state`, every write needs the registry's lock.
struct runtime_record : ring_link<runtime_record> {
  // Terms of `stop_requests`.
  static constexpr std::uint32_t world_stop = 1;
  static constexpr std::uint32_t one_suspension = 2;

  arch::atomic<std::uint32_t> state{run_state::safe};
  arch::atomic<std::uint32_t> stop_requests{0};
  context* enrolled = nullptr;      ///< Its own context, while it is in a list of mutators.
  context* next_to_wake = nullptr;  ///< Belongs to the coordinator, with or without the lock.
  bool has_mutator_scope = false;   ///< If not, it is listed only if a thread exited in one.
  context_name name;

  void forget_thread() noexcept {
    state.store(run_state::safe, arch::relaxed);
    stop_requests.store(0, arch::relaxed);
    has_mutator_scope = false;
    name = {};
  }
};

/// Takes its place, and no room, on a port whose limits leave out runtimes.
struct no_runtime {
  struct no_name : context_name {
    static constexpr bool assign(const char* /*text*/) noexcept { return false; }
  };

  static inline arch::static_atomic<std::uint32_t> state{};  ///< Always `safe`.
  static inline arch::static_atomic<std::uint32_t> stop_requests{};
  static constexpr no_name name{};

  static void forget_thread() noexcept {}
};

}  // namespace detail
}  // namespace objmon
