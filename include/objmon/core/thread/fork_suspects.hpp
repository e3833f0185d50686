// Narrows down which thread has forked, for a new thread that has to repair the child.
#pragma once

#include <cstdint>
#include <type_traits>

#include <objmon/arch/atomic.hpp>
#include <objmon/core/word.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/util/fixed_array.hpp>

namespace objmon::detail {

/// Any thread may change it at any time. It orders nothing.
class id_set {
 public:
  [[nodiscard]] bool contains(context_id id) const noexcept {
    return (words_[id / 32].load(arch::relaxed) & bit_of(id)) != 0;
  }

  void set(context_id id, bool is_member) noexcept {
    arch::atomic<std::uint32_t>& word = words_[id / 32];
    std::uint32_t seen = word.load(arch::relaxed);
    while (((seen & bit_of(id)) != 0) != is_member &&
           !word.compare_exchange_strong(seen, seen ^ bit_of(id), arch::relaxed, arch::relaxed)) {
    }
  }

  void clear() noexcept {
    for (arch::atomic<std::uint32_t>& each : words_) {
      each.store(0, arch::relaxed);
    }
  }

 private:
  static std::uint32_t bit_of(context_id id) noexcept { return 1U << (id % 32); }

  fixed_array<arch::atomic<std::uint32_t>, platform::limits.contexts / 32 + 1> words_{};
};

class listed_suspects {
 public:
  // In the parent. Several threads may fork at once, and every module announces each fork.

  void begin(context_id thread) noexcept {
    announced_.fetch_add(1, arch::relaxed);
    forking_.set(thread, thread != 0);
  }

  void end(context_id thread) noexcept {
    forking_.set(thread, false);
    announced_.fetch_sub(1, arch::relaxed);
  }

  /// The forker may get its context in a later handler.
  void note_claim(context_id id) noexcept { forking_.set(id, is_announced()); }

  // In the child.

  /// Nobody announces a fork while no module is loaded and initialized.
  [[nodiscard]] bool may_include(context_id id) const noexcept {
    return !is_announced() || forking_.contains(id);
  }

  void forget_forks() noexcept {
    announced_.store(0, arch::relaxed);
    forking_.clear();
  }

  void doubt(context_id id) noexcept {
    in_doubt_.set(id, true);
    has_doubts_.store(1, arch::relaxed);
  }

  void doubt_nobody() noexcept {
    in_doubt_.clear();
    has_doubts_.store(0, arch::relaxed);
  }

  [[nodiscard]] bool is_in_doubt(context_id id) const noexcept { return in_doubt_.contains(id); }
  [[nodiscard]] bool has_doubts() const noexcept { return has_doubts_.load(arch::relaxed) != 0; }

 private:
  [[nodiscard]] bool is_announced() const noexcept {
    return static_cast<std::int32_t>(announced_.load(arch::relaxed)) > 0;
  }

  arch::atomic<std::uint32_t> announced_{0};
  arch::atomic<std::uint32_t> has_doubts_{0};
  id_set forking_;
  id_set in_doubt_;
};

/// On any other port the forker repairs the child itself, at once.
struct no_suspects {
  static void begin(context_id /*thread*/) noexcept {}
  static void end(context_id /*thread*/) noexcept {}
  static void note_claim(context_id /*id*/) noexcept {}
  [[nodiscard]] static bool may_include(context_id /*id*/) noexcept { return true; }
  static void forget_forks() noexcept {}
  static void doubt(context_id /*id*/) noexcept {}
  static void doubt_nobody() noexcept {}
  [[nodiscard]] static bool is_in_doubt(context_id /*id*/) noexcept { return false; }
  [[nodiscard]] static bool has_doubts() noexcept { return true; }
};

using fork_suspects = std::conditional_t<forking_port<platform>, listed_suspects, no_suspects>;

}  // namespace objmon::detail
