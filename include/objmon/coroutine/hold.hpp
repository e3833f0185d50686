// The ownership of an async mutex.
#pragma once

#include <objmon/arch/compiler.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/family.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/coroutine/waiter.hpp>
#include <objmon/lockers/proof.hpp>
#include <objmon/lockers/rules.hpp>
#include <objmon/policy/rank.hpp>

namespace objmon {

template <policy_of<family::rank> Rank>
class basic_async_mutex;

namespace detail {

template <class Hold, class Scheduler>
class lock_awaiter;

/// The proof that a hold gives, if it was taken under `Given`.
template <class Rank, class Given>
using async_proof = narrowed<typename Given::proof_type, void, Rank>;

}  // namespace detail

/// Owns an async mutex, or nothing, as a `std::unique_lock` does. It may be kept across `co_await`,
/// moved, and released on any thread. It is a `lock_proof` for what is locked under it.
///
/// Its template arguments are the mutex's rank and that proof. Write `auto`, or the mutex's `hold`.
template <policy_of<family::rank> Rank, lock_proof Proof>
class [[nodiscard]] async_hold {
 public:
  /// What lockers read to learn which ranks are allowed.
  using proof_type = Proof;

  /// Owns nothing.
  async_hold() = default;

  /// Leaves `other` owning nothing.
  async_hold(async_hold&& other) noexcept : mutex_{other.mutex_}, line_{other.line_} {
    other.mutex_ = nullptr;
  }

  /// Unlocks what this owned, and leaves `other` owning nothing.
  async_hold& operator=(async_hold&& other) noexcept {
    if (this != &other) {
      // Released last, since that may run a coroutine which looks at either hold.
      const async_hold previous{static_cast<async_hold&&>(*this)};
      mutex_ = other.mutex_;
      line_ = other.line_;
      other.mutex_ = nullptr;
    }
    return *this;
  }

  /// Unlocks, if it owns the mutex.
  OBJMON_INLINE ~async_hold() {
    if (mutex_ != nullptr) [[likely]] {
      release();
    }
  }

  /// Unlocks early. The coroutine that has waited longest becomes the owner, and may run before
  /// this returns. A hold that owns nothing reports `failure_cause::unlock_by_non_owner`.
  OBJMON_INLINE void unlock() noexcept {
    if (mutex_ != nullptr) [[likely]] {
      release();
    } else {
      detail::report({failure_cause::unlock_by_non_owner, nullptr,
                      "unlock of an async_hold that owns no mutex"});
    }
  }

  /// Whether it owns a mutex.
  [[nodiscard]] bool owns_lock() const noexcept { return mutex_ != nullptr; }

  /// The same as `owns_lock`.
  explicit operator bool() const& noexcept { return owns_lock(); }

  /// Refuses `if (mutex.try_lock())`, which would unlock before the body ran.
  explicit operator bool() const&& = delete;

  /// The mutex that it owns, or null.
  [[nodiscard]] basic_async_mutex<Rank>* mutex() const noexcept { return mutex_; }

 private:
  friend basic_async_mutex<Rank>;
  template <class Hold, class Scheduler>
  friend class detail::lock_awaiter;

  using mutex_type = basic_async_mutex<Rank>;

  async_hold(mutex_type* owned, detail::async_waiter* line) noexcept : mutex_{owned}, line_{line} {}

  /// The next owner may reuse or free this hold too.
  OBJMON_INLINE void release() noexcept {
    mutex_type* const owned = mutex_;
    mutex_ = nullptr;
    owned->word_.unlock(line_);
  }

  mutex_type* mutex_ = nullptr;
  detail::async_waiter* line_ = nullptr;
};

}  // namespace objmon
