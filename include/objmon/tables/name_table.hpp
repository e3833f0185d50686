// Where the names of monitors are kept, so that monitors need not grow.
#pragma once

#include <cstddef>
#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/core/parts/safepoint.hpp>
#include <objmon/core/process/process.hpp>
#include <objmon/core/word.hpp>
#include <objmon/tables/by_bucket.hpp>
#include <objmon/tables/order_stamps.hpp>
#include <objmon/util/fixed_array.hpp>
#include <objmon/util/published.hpp>

namespace objmon::detail {

class name_link;

struct name_chain {
  name_link* first = nullptr;
  std::uint32_t forks = 0;  ///< The process's count when the links back were last known good.
};

using name_table = by_bucket<name_chain, part::names>;

/// While it is attached, the text must stay where it is, and so must the monitor but for `move_to`.
class name_link {
 public:
  name_link() = default;
  name_link(const name_link&) = delete;
  name_link& operator=(const name_link&) = delete;
  ~name_link() { detach(); }

  /// For a link that is not attached. A monitor's newest name hides its others.
  void attach(const lock_word& word, const char* text, bool is_opaque = false,
              bool shares = false) noexcept {
    is_opaque_ = is_opaque;
    shares_ = shares;
    word_.set(&word);
    text_ = text;
    name_table::with_cell_of(&word, [this](name_chain& chain) { link_at(chain.first); });
    order_stamps::renew_if_checking(&word);
  }

  void detach() noexcept {
    const lock_word* named = word();
    if (named == nullptr) {
      return;
    }
    while (!try_unlink_from(named)) {
      named = word();
    }
    order_stamps::renew_if_checking(named);
    word_.set(nullptr);
  }

  /// Gives a monitor's names to its new address, in the same order. Needs both buckets' locks.
  static void move_names(const lock_word* from, const lock_word* to) noexcept {
    name_chain& source = name_table::at(name_table::index_of(from));
    name_chain& target = name_table::at(name_table::index_of(to));
    mend_after_fork(source);
    mend_after_fork(target);
    name_link** place = &target.first;
    for (name_link* each = source.first; each != nullptr;) {
      name_link& link = *each;
      each = link.next_;
      if (link.word() == from) {
        link.unlink();
        link.word_.set(to);
        link.link_at(*place);
        place = &link.next_;
      }
    }
  }

  // These need the bucket's lock.
  [[nodiscard]] const lock_word* word() const noexcept { return word_.get(); }
  [[nodiscard]] const char* text() const noexcept { return text_; }
  [[nodiscard]] bool is_opaque() const noexcept { return is_opaque_; }
  [[nodiscard]] bool shares() const noexcept { return shares_; }
  [[nodiscard]] const name_link* next() const noexcept { return next_; }

 private:
  /// False if a collector has moved the monitor before its bucket could be locked.
  [[nodiscard]] bool try_unlink_from(const lock_word* named) noexcept {
    return name_table::with_cell_of(named, [this, named](name_chain& chain) {
      if (platform::limits.runtimes && word() != named) {
        return false;
      }
      mend_after_fork(chain);
      // Unless a fork caught it on its way in or out.
      if (forks_ == chain.forks) {
        unlink();
      }
      return true;
    });
  }

  void link_at(name_link*& place) noexcept {
    if (next_ = place; next_ != nullptr) {
      next_->place_ = &next_;
    }
    place_ = &place;
    forks_ = process().forks;
    arch::compiler_fence();  // Partner of a fork, whose child must find the chain whole.
    place = this;
  }

  void unlink() noexcept {
    if (next_ != nullptr) {
      next_->place_ = place_;
    }
    *place_ = next_;
  }

  /// A fork may catch another thread between its two stores. Only the links forward stay right.
  static void mend_after_fork(name_chain& chain) noexcept {
    if (chain.forks == process().forks) {
      return;
    }
    for (name_link** place = &chain.first; *place != nullptr; place = &(*place)->next_) {
      (*place)->place_ = place;
      (*place)->forks_ = process().forks;
    }
    chain.forks = process().forks;
  }

  published<const lock_word*> word_;  ///< A move changes it under the locks of both buckets.
  const char* text_ = nullptr;
  name_link* next_ = nullptr;
  name_link** place_ = nullptr;  ///< What points here, so that leaving needs no search.
  std::uint32_t forks_ = 0;      ///< The process's count when it was last known to be in its chain.
  bool is_opaque_ = false;       ///< The word is the kernel's, or a foreign lock's.
  bool shares_ = false;          ///< The word is a `sharing_word`.
};

/// A name that is copied without allocating.
using short_name = context_name;

/// Text that does not fit is cut between two UTF-8 characters, and ends in "...".
[[nodiscard]] inline short_name shorten(const char* text) noexcept {
  short_name name;
  if (!name.assign(text)) {
    constexpr fixed_array<char, 4> ellipsis{"..."};
    std::size_t kept = short_name::max_size + 1 - sizeof ellipsis;
    while (kept != 0 && (static_cast<unsigned char>(text[kept]) & 0xC0) == 0x80) {
      --kept;
    }
    fixed_array<char, short_name::max_size + 1> cut{};
    for (std::size_t index = 0; index < kept + sizeof ellipsis; ++index) {
      cut[index] = index < kept ? text[index] : ellipsis[index - kept];
    }
    name.assign(cut);
  }
  return name;
}

/// Needs the monitor's bucket lock. Null if it has no name.
[[nodiscard]] inline const char* whole_name_under_lock(const void* monitor) noexcept {
  const name_link* link = name_table::at(name_table::index_of(monitor)).first;
  while (link != nullptr && link->word() != monitor) {
    link = link->next();
  }
  return link != nullptr ? link->text() : nullptr;
}

/// Needs the monitor's bucket lock. Empty if it has no name.
[[nodiscard]] inline short_name name_under_lock(const void* monitor) noexcept {
  const char* text = whole_name_under_lock(monitor);
  return text != nullptr ? shorten(text) : short_name{};
}

[[nodiscard]] inline short_name name_of_monitor(const void* monitor) noexcept {
  return name_table::with_cell_of(monitor,
                                  [monitor](name_chain&) { return name_under_lock(monitor); });
}

/// Needs the registry's lock. A thread's name outlasts it until its id is reused.
[[nodiscard]] inline short_name name_of_context(context_id id) noexcept {
  const context* found = process().contexts.find(id);
  return found != nullptr ? short_name{found->runtime.name} : short_name{};
}

}  // namespace objmon::detail
