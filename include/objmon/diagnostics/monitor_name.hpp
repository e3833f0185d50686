// Gives a monitor a name for reports and traces.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include <objmon/lockers/guarded.hpp>
#include <objmon/lockers/ranked.hpp>
#include <objmon/monitor.hpp>
#include <objmon/tables/name_table.hpp>

namespace objmon {

static_assert(platform::limits.observable,
              "objmon: this port leaves no room for diagnostics (platform_limits::observable)");

/// Names a monitor in reports and traces, for as long as this object lives. Declare it after the
/// monitor, which must outlive it and may move only by `move_to`. Dumps show all of the name.
/// Counters, traces and Tracy keep its first 47 bytes, and mark a cut with three dots.
class monitor_name {
 public:
  /// Names a monitor, or a `ranked` lock.
  template <lockable Lock>
  [[nodiscard]] monitor_name(const Lock& lock, std::string text)
      : entry_{std::make_unique<entry>()} {
    entry_->text = std::move(text);
    const detail::lock_word& word = detail::monitor_access::word(lock);
    if constexpr (monitor_type<Lock>) {
      entry_->link.attach(word, entry_->text.c_str(), Lock::policies::inherits,
                          Lock::policies::shares);
    } else {
      entry_->link.attach(word, entry_->text.c_str(), true);
    }
  }

  /// Names the lock of a `guarded` value.
  template <class T, lockable Lock>
  [[nodiscard]] monitor_name(const guarded<T, Lock>& data, std::string text)
      : monitor_name{detail::guarded_access::lock(data), std::move(text)} {}

 private:
  struct entry {
    std::string text;
    detail::name_link link;
  };

  /// On the heap, because the child of a fork reuses other threads' stacks.
  std::unique_ptr<entry> entry_;
};

}  // namespace objmon
