// What the rank, safepoint_check and ordering policies do around each use of the algorithm.
#pragma once

#include <cstdint>
#include <source_location>
#include <type_traits>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/queue/safepoint_gate.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/engine/concept.hpp>
#include <objmon/engine/tiered/holds.hpp>
#include <objmon/monitor/call_site.hpp>
#include <objmon/monitor/order_check.hpp>
#include <objmon/policy/ordering.hpp>

#ifdef OBJMON_LEARNS_ORDER
#include <objmon/order/exit_files.hpp>
#include <objmon/order/word_learner.hpp>
#endif

namespace objmon::detail {

#ifdef OBJMON_LEARNS_ORDER
using order_learner = word_learner;
#else
struct no_learner {
  static constexpr bool enabled = false;

  OBJMON_INLINE static void forget(const lock_word& /*word*/) noexcept {}
  static void rename(context& /*self*/, const void* /*from*/, const void* /*to*/) noexcept {}
};

using order_learner = no_learner;
#endif

/// With the default policies and the checks off, every member is empty.
template <class Rank, class Check, class Ordering, class Holds = word_holds>
struct monitor_hooks {
  /// How the members that take no `no_safepoint_check` block.
  static constexpr safepoint_mode plain_mode =
      Check::may_check ? safepoint_mode::checked : safepoint_mode::unchecked;

  OBJMON_INLINE static void check_order(const lock_word& word, call_site site) noexcept {
    if (Rank::is_ranked && site.checks == checking::full) {
      check_rank<Holds>(word, Rank::value, Rank::is_by_address, site.where);
    }
#ifdef OBJMON_LEARNS_ORDER
    word_learner::before_lock<Holds>(word, site.where, site.is_grouped);
#endif
  }

  /// Before an acquisition that may block. Returns the mode to block in.
  OBJMON_INLINE static safepoint_mode before_lock(const lock_word& word, safepoint_mode mode,
                                                  call_site site) noexcept {
    check_order(word, site);
    if (site.checks != checking::off && OBJMON_SOMETIMES(is_forbidden(mode))) {
      mode = check_forbidden_lock(word, site.where);
    }
    Ordering::before_lock();
    return mode;
  }

  OBJMON_INLINE static void before_try_lock() noexcept { Ordering::before_lock(); }

  /// After every level that is gained.
  OBJMON_INLINE static void after_lock(const lock_word& word, call_site site) noexcept {
    Ordering::after_lock();
    levels_gained(word, 1);
    if (Rank::is_ranked && (site.checks != checking::off || order_learner::enabled)) {
      list_hold(word, Rank::value, site.where);
    }
#ifdef OBJMON_LEARNS_ORDER
    word_learner::after_lock<Holds, Rank::is_ranked>(word, site.where, site.is_grouped);
#endif
  }

  OBJMON_INLINE static bool lists_holds() noexcept {
    return may_be_listed() || order_learner::enabled;
  }

  /// False if `before_unlock` would do nothing.
  OBJMON_INLINE static bool acts_before_unlock() noexcept {
    return !std::is_same_v<Ordering, ordering::acquire_release> || lists_holds();
  }

  /// The last point at which the monitor may be touched. The caller may prove not to be the owner.
  OBJMON_INLINE static void before_unlock(const lock_word& word) noexcept {
    if (may_be_listed()) {
      // The two do the same: a file without the checks only keeps it out of line.
      if (this_files_checking != checking::off) {
        strike_hold<Holds>(word);
      } else {
        strike_hold_slow<Holds>(word);
      }
    }
#ifdef OBJMON_LEARNS_ORDER
    word_learner::before_unlock<Holds>(word);
#endif
    Ordering::before_unlock();
  }

  OBJMON_INLINE static void after_unlock(const lock_word* word) noexcept { levels_lost(word, 1); }

  /// Once for each call of a wait, even if its predicate already holds, and in every build.
  static void check_wait(const lock_word& word, safepoint_mode mode) noexcept {
    if (may_be_listed()) {
      check_wait_rank(word, Rank::value, Rank::is_by_address);
    }
#ifdef OBJMON_LEARNS_ORDER
    word_learner::before_wait(word);
#endif
    if (is_forbidden(mode)) {
      report_forbidden_check("waiting", word, {});
    }
  }

  /// Returns the mode to block in. The hold stays listed and counted, as the caller runs nothing.
  static safepoint_mode before_wait(safepoint_mode mode) noexcept {
    Ordering::before_unlock();
    return mode_to_block_in(mode);
  }

  /// For a caller that holds the monitor already.
  static safepoint_mode mode_to_block_in(safepoint_mode mode) noexcept {
    return is_forbidden(mode) ? safepoint_mode::unchecked : mode;
  }

  static void after_wait() noexcept {
    Ordering::before_lock();
    Ordering::after_lock();
  }

  OBJMON_INLINE static void levels_gained(const lock_word& word, std::uint32_t levels) noexcept {
    if constexpr (!Check::may_check) {
      current_context().runtime.unchecked_holds.add(&word, levels);
    }
  }

  /// Uses only the address: the monitor may be gone.
  OBJMON_INLINE static void levels_lost(const lock_word* word, std::uint32_t levels) noexcept {
    if constexpr (!Check::may_check) {
      current_context().runtime.unchecked_holds.remove(word, levels);
    }
  }

  /// The body of `assert_held`.
  template <class Exclusive = Holds>
  static void require_held(const lock_word& word) noexcept {
    if (!Exclusive::holds(current_context(), word)) {
      report({failure_cause::runtime_misuse, &word,
              "assert_held by a thread that does not hold the lock"});
    }
  }

 private:
  /// True in any file, once a file with the checks has taken a ranked lock on this context.
  OBJMON_INLINE static bool may_be_listed() noexcept {
    return Rank::is_ranked && current_context().ranks.held != nullptr;
  }

  /// Returns the mode to block in. If its cold call were inlined, g++ 12 would take every function
  /// with a locker in it for cold.
  OBJMON_OUT_OF_LINE static safepoint_mode check_forbidden_lock(
      const lock_word& word, std::source_location where) noexcept {
    if (Holds::holds(current_context(), word)) {
      return safepoint_mode::checked;
    }
    report_forbidden_check("locking", word, where);
    return safepoint_mode::unchecked;
  }

  OBJMON_INLINE static bool is_forbidden(safepoint_mode mode) noexcept {
    return mode == safepoint_mode::checked && must_not_stop();
  }
};

}  // namespace objmon::detail
