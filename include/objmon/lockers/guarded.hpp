// Data that can be reached only with its lock held.
#pragma once

#include <concepts>
#include <type_traits>

#include <objmon/arch/compiler.hpp>
#include <objmon/lockers/basic_locker.hpp>
#include <objmon/lockers/shared.hpp>

namespace objmon {

template <class T, lockable Lock>
class guarded;

namespace detail {

template <class T>
inline constexpr bool is_guarded = false;
template <class T, class Lock>
inline constexpr bool is_guarded<guarded<T, Lock>> = true;

/// The library's other parts reach into a `guarded` through this.
struct guarded_access {
  template <class Guarded>
  static auto& lock(Guarded& data) noexcept {
    return data.lock_;
  }

  template <class Guarded>
  static auto& value(Guarded& data) noexcept {
    return data.value_;
  }
};

/// Adds the pointer to the data.
template <class T, class Lock, class Options, class Hold>
class data_locker : public waiting_locker<Lock, Options, Hold> {
 public:
  /// The data. Do not keep the reference beyond the locker's life.
  T& operator*() const noexcept { return *value_; }
  /// The same, for a member of the data.
  T* operator->() const noexcept { return value_; }

 protected:
  OBJMON_INLINE data_locker(T& value, Lock& lock, call_site site)
      : data_locker::waiting_locker{&lock, site}, value_{__builtin_addressof(value)} {}
  OBJMON_INLINE ~data_locker() = default;

 private:
  T* value_;
};

}  // namespace detail

/// Any `guarded`, const or not.
template <class T>
concept guarded_type = detail::is_guarded<std::remove_const_t<T>>;

/// What `guarded::lock` returns. It holds the lock for its lifetime and points to the data. It is a
/// `lock_proof`, and if the lock is a monitor it can wait and notify as a `monitor_locker` does. It
/// has no `unlock`, because it would then point to data that is not locked.
template <class T, lockable Lock, class... Options>
class [[nodiscard]] guarded_locker
    : public detail::data_locker<T, Lock, detail::options<Options...>, detail::exclusive_hold> {
 public:
  /// Unlocks.
  OBJMON_INLINE ~guarded_locker() = default;

 private:
  template <class, lockable>
  friend class guarded;

  OBJMON_INLINE guarded_locker(T& value, Lock& lock, detail::call_site site)
      : guarded_locker::data_locker{value, lock, site} {}
};

/// What `guarded::lock_shared` returns. It is a `shared_locker` that points to the data, as const.
template <class T, shared_lockable Lock, class... Options>
class [[nodiscard]] shared_guarded_locker
    : public detail::data_locker<const T, Lock, detail::options<Options...>, detail::shared_hold> {
 public:
  /// Gives up its share.
  OBJMON_INLINE ~shared_guarded_locker() = default;

 private:
  template <class, lockable>
  friend class guarded;

  OBJMON_INLINE shared_guarded_locker(const T& value, Lock& lock, detail::call_site site)
      : shared_guarded_locker::data_locker{value, lock, site} {}
};

/// A `T` and the lock that protects it. The only way to the data is through a locker, from `lock`
/// or a `multi_locker`, so it cannot be used unlocked. It cannot be copied or moved.
template <class T, lockable Lock = object_monitor>
class guarded {
  template <class Value, class First, class Second>
  using locker = guarded_locker<Value, Lock, detail::option_t<First>, detail::option_t<Second>>;

 public:
  /// Constructs the data from the arguments.
  template <class... Arguments>
    requires std::constructible_from<T, Arguments...>
  constexpr explicit(sizeof...(Arguments) != 0) guarded(Arguments&&... arguments)
      : value_(static_cast<Arguments&&>(arguments)...) {}

  guarded(const guarded&) = delete;
  guarded& operator=(const guarded&) = delete;
  ~guarded() = default;

  /// Blocks until it has the lock, and returns a `guarded_locker`. It takes `no_safepoint_check`
  /// and then a `lock_proof`, both optional.
  template <class First = detail::omitted, class Second = detail::omitted>
  OBJMON_INLINE locker<T, First, Second> lock(const First& /*option*/ = {},
                                              const Second& /*proof*/ = {},
                                              detail::call_site site = detail::call_site::here()) {
    return {value_, lock_, site};
  }

  /// The same, for reading only. The lock is still exclusive.
  template <class First = detail::omitted, class Second = detail::omitted>
  OBJMON_INLINE locker<const T, First, Second> lock(
      const First& /*option*/ = {}, const Second& /*proof*/ = {},
      detail::call_site site = detail::call_site::here()) const {
    return {value_, lock_, site};
  }

  /// Blocks until it shares the lock, and returns a `shared_guarded_locker`. It takes the same
  /// arguments as `lock`.
  template <class First = detail::omitted, class Second = detail::omitted>
    requires shared_lockable<Lock>
  OBJMON_INLINE auto lock_shared(const First& /*option*/ = {}, const Second& /*proof*/ = {},
                                 detail::call_site site = detail::call_site::here()) const {
    return shared_guarded_locker<T, Lock, detail::option_t<First>, detail::option_t<Second>>{
        value_, lock_, site};
  }

 private:
  friend detail::guarded_access;

  mutable Lock lock_;
  T value_;
};

}  // namespace objmon
