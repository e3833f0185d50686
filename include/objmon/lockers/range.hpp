// Takes any number of locks of one type at once, in ascending address.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/lockers/rules.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/util/fixed_array.hpp>

namespace objmon {

namespace detail {

template <lockable Lock>
Lock* lock_at(Lock& lock) noexcept {
  return &lock;
}

template <class Pointer>
  requires lockable<std::remove_reference_t<decltype(*std::declval<const Pointer&>())>>
auto* lock_at(const Pointer& pointer) noexcept {
  return pointer != nullptr ? &*pointer : nullptr;
}

template <class Element, std::size_t Size>
Element& element_of(fixed_array<Element, Size>& range);
template <class Range>
auto element_of(Range& range) -> decltype(*range.begin());

template <class Range>
using lock_of_range =
    std::remove_pointer_t<decltype(detail::lock_at(detail::element_of(std::declval<Range&>())))>;

/// Addresses, of which those past the first few go on the port's pages.
class address_list {
 public:
  address_list() = default;
  address_list(const address_list&) = delete;
  address_list& operator=(const address_list&) = delete;
  ~address_list() { free_pages(); }

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] void* operator[](std::size_t index) const noexcept { return items_[index]; }

  void add(void* address) noexcept {
    if (size_ == capacity_) [[unlikely]] {
      grow();
    }
    items_[size_++] = address;
  }

  /// Sorts them upward, and drops repeats. It is a Shell sort, as <algorithm> is dear to include.
  void make_set() noexcept {
    std::size_t gap = 1;
    while (gap < size_ / 3) {
      gap = 3 * gap + 1;
    }
    for (; gap != 0; gap /= 3) {
      sort_with(gap);
    }
    std::size_t kept = 0;
    for (std::size_t index = 0; index < size_; ++index) {
      if (kept == 0 || items_[index] != items_[kept - 1]) {
        items_[kept++] = items_[index];
      }
    }
    size_ = kept;
  }

 private:
  static constexpr std::size_t inline_capacity = 64;

  static std::uintptr_t number(const void* address) noexcept {
    return reinterpret_cast<std::uintptr_t>(address);
  }

  void sort_with(std::size_t gap) noexcept {
    for (std::size_t next = gap; next < size_; ++next) {
      void* moved = items_[next];
      std::size_t place = next;
      for (; place >= gap && number(moved) < number(items_[place - gap]); place -= gap) {
        items_[place] = items_[place - gap];
      }
      items_[place] = moved;
    }
  }

  OBJMON_COLD void grow() noexcept {
    const std::size_t capacity = 8 * capacity_;
    void* pages = platform::allocate(capacity * sizeof(void*));
    if (pages == nullptr) {
      report_fatal(failure_cause::out_of_memory, nullptr);
    }
    for (std::size_t index = 0; index < size_; ++index) {
      static_cast<void**>(pages)[index] = items_[index];
    }
    free_pages();
    items_ = static_cast<void**>(pages);
    capacity_ = capacity;
  }

  void free_pages() noexcept {
    if (capacity_ != inline_capacity) {
      platform::deallocate(items_, capacity_ * sizeof(void*));
    }
  }

  fixed_array<void*, inline_capacity> first_items_;
  void** items_ = &first_items_[0];
  std::size_t size_ = 0;
  std::size_t capacity_ = inline_capacity;
};

/// It releases what it has acquired, even when a foreign lock throws part of the way through.
template <class Lock>
class lock_set : public address_list {
 public:
  ~lock_set() OBJMON_NO_THREAD_SAFETY_ANALYSIS {
    while (held_ != 0) {
      at(--held_).unlock();
    }
  }

  OBJMON_INLINE void acquire_all(safepoint_mode mode, call_site site) {
    make_set();
    // Each is compared with what the caller held before, and need not be with the others.
    for (std::size_t index = 0; index < size(); ++index) {
      monitor_access::check_order(at(index), site);
    }
    for (; held_ < size(); ++held_) {
      monitor_access::acquire(at(held_), mode, site.in_any_order());
    }
  }

 private:
  [[nodiscard]] Lock& at(std::size_t index) const noexcept {
    return *static_cast<Lock*>((*this)[index]);
  }

  std::size_t held_ = 0;
};

}  // namespace detail

/// What a `range_locker` can take: an array, or a type with `begin()` and `end()`, whose elements
/// are locks of one type, or plain or smart pointers to them.
template <class Range>
concept lockable_range = lockable<detail::lock_of_range<Range>>;

/// Holds all the locks of a range for a scope. Whatever their order in the range, it takes them in
/// ascending address, as a `multi_locker` does with equal ranks. A lock that appears twice is taken
/// once, and null pointers are skipped. It reads the range only as it is constructed.
///
/// `no_safepoint_check` and then a `lock_proof` may follow the range. The locker is itself a proof
/// for what is locked under it. It has room for 64 elements, and gets pages from the port for more.
template <lockable Lock, class... Options>
class range_locker {
  using options = detail::options<Options...>;

 public:
  /// The proof that this locker stands for. Pass the locker itself.
  using proof_type = detail::narrowed<detail::inherited<options>, Lock>;

  /// Blocks until it has every lock. If a `ranked` lock throws, it releases those that it took.
  template <lockable_range Range>
    requires std::same_as<detail::lock_of_range<Range>, Lock>
  [[nodiscard]] OBJMON_INLINE explicit range_locker(
      Range&& range, const Options&... /*options*/,
      detail::call_site site = detail::call_site::here()) {
    detail::obeys_rules<options, detail::order::by_rank, Lock>();
    for (auto&& element : range) {
      if (Lock* lock = detail::lock_at(element); lock != nullptr) {
        locks_.add(lock);
      }
    }
    locks_.acquire_all(options::mode, site);
  }
  range_locker(const range_locker&) = delete;
  range_locker& operator=(const range_locker&) = delete;
  /// Unlocks them in the opposite order.
  OBJMON_INLINE ~range_locker() = default;

  /// How many different locks it holds.
  [[nodiscard]] std::size_t size() const noexcept { return locks_.size(); }

 private:
  detail::lock_set<Lock> locks_;
};

/// Deduces the template arguments.
template <lockable_range Range, class... Arguments>
range_locker(Range&&, const Arguments&...)
    -> range_locker<detail::lock_of_range<Range>, detail::option_t<Arguments>...>;

}  // namespace objmon
