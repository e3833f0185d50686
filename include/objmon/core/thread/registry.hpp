// Issues contexts, finds them by id, and takes back those of threads that have exited.
#pragma once

#include <cstdint>
#include <new>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/context_memory.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/thread/fork_suspects.hpp>
#include <objmon/core/word.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/util/fixed_array.hpp>

namespace objmon::detail {

/// If not, no monitor is found abandoned, and only an `announcing_port` has contexts reused.
inline constexpr bool notices_exits = platform::limits.abandonment_check < forever;

template <class Life>
[[nodiscard]] bool has_vanished(Life& life) noexcept {
  if constexpr (requires { life.has_vanished(); }) {
    return life.has_vanished();
  } else {
    return false;
  }
}

/// Members need `lock`, but for `find` and those that say otherwise.
class context_registry {
 public:
  platform::lock lock;

  /// Null for an id that is not known to have been issued.
  [[nodiscard]] context* find(context_id id) noexcept {
    // Acquire: partner of the release in `create`.
    return id != 0 && id <= issued_.load(arch::acquire) ? address_of(id) : nullptr;
  }

  [[nodiscard]] bool is_full() const noexcept { return issued() == platform::limits.contexts; }

  /// A context for the calling thread or a new fiber; null when ids or memory have run out.
  [[nodiscard]] context* claim(context_kind kind) noexcept {
    // Sweeping after every so many claims keeps both their cost and the idle contexts bounded.
    ++claims_since_sweep_;
    if (notices_exits && vacant_ == nullptr && (2 * claims_since_sweep_ >= issued() || is_full())) {
      claims_since_sweep_ = 0;
      for_each([this](context& each) { (void)has_ended(each); });
      if (vacant_ == nullptr && is_full()) {
        sweep_thoroughly();
      }
    }
    constexpr bool reuses = notices_exits || announcing_port<platform>;
    context* claimed = reuses && vacant_ != nullptr ? reuse() : create();
    if (claimed != nullptr) {
      claimed->fiber.become(kind);
      forkers_.note_claim(claimed->id);
      if (!claimed->fiber.is_fiber() && !begins_unlocked<platform::life>) {
        claimed->lifecycle.life.begin();
      }
    }
    return claimed;
  }

  [[nodiscard]] bool has_ended(context& other) noexcept {
    if (can_ask_life(other) && other.lifecycle.life.has_ended()) {
      vacate(other);
    }
    return other.lifecycle.state != lifecycle_state::live;
  }

  void vacate(context& ended) noexcept {
    bool holds_any = ended.thin_holds.held() != 0 || ended.reader.holds_any();
    // The caller has acquired all that its thread did. Reading every slot shows as much to
    // ThreadSanitizer, which matters because the next thread inherits its biases.
    for (const slot& each : ended.slots) {
      holds_any = !each.shows(nullptr) || holds_any;
    }
    ++ended.lifecycle.generation;
    ended.lifecycle.state = holds_any ? lifecycle_state::retired : lifecycle_state::vacant;
    offer_if_vacant(ended);
  }

  template <class Visit>
  void for_each(Visit visit) noexcept {
    for (context_id id = 1; id <= issued(); ++id) {
      visit(*address_of(id));
    }
  }

  /// These two bracket a fork in the parent. They need no lock, since a signal handler may fork.
  void begin_fork(const context& thread) noexcept { forkers_.begin(thread.id); }
  void end_fork(const context& thread) noexcept { forkers_.end(thread.id); }

  /// In the child of a fork, which may have caught another thread anywhere in this class. It makes
  /// the lock anew. Fibers live on, since the surviving thread may resume any of them.
  void doubt_threads() noexcept {
    ::new (&lock) platform::lock;
    vacant_ = nullptr;
    forkers_.doubt_nobody();
    for_each([this](context& each) {
      if (is_live_thread(each) && forkers_.may_include(each.id)) {
        forkers_.doubt(each.id);
      } else if (is_live_thread(each)) {
        retire(each);
      }
      offer_if_vacant(each);
    });
    forkers_.forget_forks();
  }

  /// Whether the thread may be the one that forked, or one that the child lacks. Needs no lock.
  [[nodiscard]] bool is_in_doubt(const context& thread) const noexcept {
    return forkers_.is_in_doubt(thread.id);
  }

  /// Needs no lock.
  [[nodiscard]] bool has_doubts() const noexcept { return forkers_.has_doubts(); }

  /// Ends all doubt. False if there was none.
  [[nodiscard]] bool keep_only(const context& survivor) noexcept {
    if (!has_doubts()) {
      return false;
    }
    for_each([&](context& each) {
      if (&each != &survivor &&
          (forking_port<platform> ? is_in_doubt(each) : is_live_thread(each))) {
        retire(each);
      }
    });
    forkers_.doubt_nobody();
    return true;
  }

 private:
  static constexpr std::uint32_t per_chunk = platform::limits.contexts_per_chunk;

  [[nodiscard]] static bool is_live_thread(const context& one) noexcept {
    return one.lifecycle.state == lifecycle_state::live && !one.fiber.is_fiber();
  }

  [[nodiscard]] bool can_ask_life(const context& one) const noexcept {
    return is_live_thread(one) && !is_in_doubt(one);
  }

  /// For a thread that a fork has lost: it may have been between taking a monitor and counting it.
  static void retire(context& lost) noexcept { lost.lifecycle.state = lifecycle_state::retired; }

  void sweep_thoroughly() noexcept {
    for_each([this](context& each) {
      if (can_ask_life(each) && has_vanished(each.lifecycle.life)) {
        vacate(each);
      }
    });
  }

  [[nodiscard]] std::uint32_t issued() const noexcept { return issued_.load(arch::relaxed); }

  [[nodiscard]] context* address_of(context_id id) const noexcept {
    return chunks_[(id - 1) / per_chunk] + (id - 1) % per_chunk;
  }

  context* create() noexcept {
    if (is_full()) {
      return nullptr;
    }
    context*& chunk = chunks_[issued() / per_chunk];
    if (chunk == nullptr) {
      chunk = static_cast<context*>(context_memory::allocate_for<context>(issued(), per_chunk));
    }
    if (chunk == nullptr) {
      return nullptr;
    }
    const context_id id = issued() + 1;
    auto* made = ::new (address_of(id)) context;
    made->id = id;
    for (slot& each : made->slots) {
      each.clear();
    }
    made->thin_word = word_value{tag::thin, id}.bits();
    made->biased_word.set(word_value{tag::biased, id}.bits());
    // Release: partner of the acquire in `find`.
    issued_.store(id, arch::release);
    return made;
  }

  context* reuse() noexcept {
    context* reused = vacant_;
    vacant_ = reused->lifecycle.next_vacant;
    reused->lifecycle.state = lifecycle_state::live;
    reused->reset();
    return reused;
  }

  void offer_if_vacant(context& ended) noexcept {
    if (ended.lifecycle.state == lifecycle_state::vacant) {
      ended.lifecycle.next_vacant = vacant_;
      vacant_ = &ended;
    }
  }

  arch::atomic<std::uint32_t> issued_{0};
  std::uint32_t claims_since_sweep_ = 0;
  context* vacant_ = nullptr;
  OBJMON_NO_UNIQUE_ADDRESS fork_suspects forkers_;
  fixed_array<context*, (platform::limits.contexts + per_chunk - 1) / per_chunk> chunks_{};
};

}  // namespace objmon::detail
