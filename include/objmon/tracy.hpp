// An observer that shows monitors as locks in the Tracy profiler.
#pragma once

#ifdef TRACY_ENABLE
#include <tracy/TracyC.h>
#endif

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>

#include <objmon/core/thread/context.hpp>
#include <objmon/diagnostics/monitor_name.hpp>
#include <objmon/objmon.hpp>
#include <objmon/tables/by_bucket.hpp>
#include <objmon/tables/name_table.hpp>
#include <objmon/tables/shared_part.hpp>
#include <objmon/util/fixed_array.hpp>

namespace objmon {

#ifdef TRACY_ENABLE

namespace detail {

/// Tracy's lock for one address. Neither is ever freed, since a monitor's end cannot be seen.
class tracy_lock {
 public:
  /// Announces it on first use. Null when memory has run out.
  static tracy_lock* of(const void* monitor) noexcept {
    const auto find_in = [monitor](tracy_lock* found) {
      while (found != nullptr && found->monitor_ != monitor) {
        found = found->next_;
      }
      return found;
    };
    if (tracy_lock* known = table::with_cell_of(monitor, find_in)) {
      return known;
    }
    // With no bucket locked, since Tracy allocates.
    TracyCLockCtx announced = ___tracy_announce_lockable_ctx(&location);
    tracy_lock* agreed = table::with_cell_of(monitor, [&](tracy_lock*& first) {
      tracy_lock* rival = find_in(first);
      return rival != nullptr ? rival : add(first, monitor, announced);
    });
    if (agreed == nullptr || agreed->handle_ != announced) {
      ___tracy_terminate_lockable_ctx(announced);
    }
    return agreed;
  }

  [[nodiscard]] TracyCLockCtx handle() const noexcept { return handle_; }

  /// Tracy keeps one name for a lock: the latest.
  void refresh_name() noexcept {
    short_name name;
    const bool changed = table::with_cell_of(monitor_, [&](tracy_lock* /*first*/) {
      name = name_under_lock(monitor_);
      const bool is_new = !name.empty() && name != name_;
      name_ = is_new ? name : name_;
      return is_new;
    });
    if (changed) {
      ___tracy_custom_name_lockable_ctx(handle_, name.c_str(), std::strlen(name.c_str()));
    }
  }

 private:
  using table = by_bucket<tracy_lock*, part::tracy_locks>;

  static constexpr ___tracy_source_location_data location{nullptr, "objmon monitor", __FILE__,
                                                          __LINE__, 0};

  tracy_lock(const void* monitor, TracyCLockCtx handle, tracy_lock* next) noexcept
      : monitor_{monitor},
        handle_{handle},
        next_{next},
        chain_length_{next != nullptr ? next->chain_length_ + 1 : 1} {}

  /// On the port's pages, as a leak checker would not find the way to a block from malloc.
  static tracy_lock* add(tracy_lock*& first, const void* monitor, TracyCLockCtx handle) noexcept {
    constexpr std::size_t per_page = platform::limits.page / sizeof(tracy_lock);
    const bool has_room = first != nullptr && first->chain_length_ % per_page != 0;
    void* place = has_room ? first + 1 : platform::allocate(platform::limits.page);
    if (place == nullptr) {
      return nullptr;
    }
    auto* added = ::new (place) tracy_lock{monitor, handle, first};
    arch::compiler_fence();  // Partner of a fork, whose child must find the chain whole.
    first = added;
    return added;
  }

  const void* monitor_;
  TracyCLockCtx handle_;
  tracy_lock* next_;
  std::size_t chain_length_;
  short_name name_;
};

}  // namespace detail

/// An `observer`, from `<objmon/tracy.hpp>`, that shows each monitor as a lock in the Tracy
/// profiler. Without `TRACY_ENABLE` it does nothing. Tracy's client allocates as it queues events,
/// so this is not for a monitor that `malloc` uses.
class tracy {
 public:
  // Tracy cannot withdraw a wait, so a timed lock shows only as a hold.
  static void on(const lock_event::contended_enter& blocking) noexcept {
    if (detail::tracy_lock* lock = blocking.timed ? nullptr : named_lock(blocking.monitor)) {
      const bool shown = ___tracy_before_lock_lockable_ctx(lock->handle()) != 0;
      own_stall() = shown ? stall::shown : stall::hidden;
    }
  }

  static void on(const lock_event::acquired& gained) noexcept {
    const stall before = own_stall();
    own_stall() = stall::none;
    detail::tracy_lock* lock = named_lock(gained.monitor);
    if (lock != nullptr && before == stall::shown) {
      ___tracy_after_lock_lockable_ctx(lock->handle());
    } else if (lock != nullptr && before == stall::none) {
      ___tracy_after_try_lock_lockable_ctx(lock->handle(), 1);
    }
  }

  // Ahead of the release, so that Tracy hears of it before it hears of the next owner.
  static void on(const lock_event::releasing& leaving) noexcept {
    if (const detail::tracy_lock* lock = detail::tracy_lock::of(leaving.monitor)) {
      ___tracy_after_unlock_lockable_ctx(lock->handle());
    }
  }

 private:
  /// A client that profiles on demand hides the stalls that begin while nobody is connected.
  enum class stall : std::uint8_t { none, shown, hidden };

  struct stalls {
    static constexpr detail::part place = detail::part::tracy_stalls;

    detail::fixed_array<stall, platform::limits.contexts + 1> by_context{};
  };

  static stall& own_stall() noexcept {
    return detail::shared_part<stalls>().by_context[detail::current_context().id];
  }

  static detail::tracy_lock* named_lock(const void* monitor) noexcept {
    detail::tracy_lock* lock = detail::tracy_lock::of(monitor);
    if (lock != nullptr) {
      lock->refresh_name();
    }
    return lock;
  }
};

#else

/// Like Tracy's own macros, it does nothing without TRACY_ENABLE.
struct tracy {
  static void on(const lock_event::wait& /*waiting*/) noexcept {}
};

#endif

}  // namespace objmon
