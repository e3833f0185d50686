// A pointer for each thread, where no module that has static TLS includes objmon.
//
// Dynamic TLS would allocate, initial-exec TLS can make dlopen fail, and a pthread key is cleared
// while the thread's destructors still run. So threads are found by their thread pointer. A new
// thread may get a dead one's, but by then the kernel has marked the dead one's entry.
#pragma once

#include <cstdint>
#include <new>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/arch/sanitizer.hpp>
#include <objmon/arch/thread_pointer.hpp>
#include <objmon/platform/address_wait.hpp>
#include <objmon/platform/linux/robust_life.hpp>
#include <objmon/platform/linux/system.hpp>

namespace objmon::ports {

/// Open addressing on fresh, zeroed pages, of which it touches about one for each live thread.
class thread_table {
 public:
  /// Null when there is no memory.
  static thread_table* create() noexcept {
    void* pages = linux_system::allocate(sizeof(thread_table));
    if (pages != nullptr) {
      arch::mark_inherited(pages, sizeof(thread_table));
    }
    return static_cast<thread_table*>(pages);
  }

  /// Null, too, if the caller's entry is not the first that it would try.
  [[nodiscard]] OBJMON_INLINE void* guess() noexcept {
    const std::uintptr_t thread = arch::thread_pointer();
    const entry& first = entries_[index_of(thread)];
    return first.is_held_by(thread) ? first.bound : nullptr;
  }

  /// Null until the caller has stored something.
  [[nodiscard]] void* load() noexcept {
    const entry* own = find_own();
    return own != nullptr ? own->bound : nullptr;
  }

  /// False if every entry is taken.
  [[nodiscard]] bool store(void* bound) noexcept {
    if (entry* own = find_own()) {
      own->bound = bound;
      return true;
    }
    return take(bound);
  }

  /// The child knows the forker by its thread pointer alone, so no dead thread's entry may have
  /// that.
  void prepare_for_fork() noexcept {
    if (const entry* found = find(arch::thread_pointer()); found != nullptr && !is_own(*found)) {
      (void)take(nullptr);
    }
  }

  /// In the child of a fork, by any thread. No entry will be marked, and only the forker, which has
  /// the id of the process, may go on using the one with its thread pointer.
  void recover_from_fork() noexcept {
    ::new (&takers_) address_lock<linux_system>;
    const long forker = linux_calls::process_id();
    for (entry* each = last_used_; each != nullptr; each = each->used_before) {
      each->thread.store(each->thread.load(arch::relaxed) | needs_id, arch::relaxed);
      each->id = forker;
      each->predates_fork = true;
    }
  }

 private:
  static constexpr std::uint32_t index_bits = 17;
  static constexpr std::uint32_t capacity = 1U << index_bits;

  /// Added to the thread pointer of an entry that will not be marked. Its thread's id tells
  /// instead.
  static constexpr std::uintptr_t needs_id = 1;

  struct alignas(64) entry {
    arch::atomic<std::uintptr_t> thread;
    void* bound;
    robust_life life;
    long id;
    entry* used_before;
    bool predates_fork;

    /// In this order: whoever takes over an entry changes `thread` before clearing the mark.
    [[nodiscard]] OBJMON_INLINE bool is_held_by(std::uintptr_t pointer) const noexcept {
      return !life.is_marked() && thread.load(arch::relaxed) == pointer;
    }
  };

  OBJMON_INLINE static std::uint32_t index_of(std::uintptr_t thread) noexcept {
    return static_cast<std::uint32_t>(thread >> 6) * 0x9E37'79B1 >> (32 - index_bits);
  }

  /// The first entry on a thread's path that suits, or else the unused one that ends the path.
  template <class Suits>
  entry* probe(std::uintptr_t thread, Suits suits) noexcept {
    for (std::uint32_t step = 0; step < capacity; ++step) {
      entry& each = entries_[(index_of(thread) + step) % capacity];
      if (each.thread.load(arch::relaxed) == 0 || suits(each)) {
        return &each;
      }
    }
    return nullptr;
  }

  /// The first entry on its path that has that thread pointer, or null.
  entry* find(std::uintptr_t thread) noexcept {
    const auto has_pointer = [thread](const entry& each) {
      return each.is_held_by(thread) || each.is_held_by(thread + needs_id);
    };
    entry* found = probe(thread, has_pointer);
    return found != nullptr && has_pointer(*found) ? found : nullptr;
  }

  /// For an entry that has the caller's thread pointer.
  static bool is_own(const entry& found) noexcept {
    return found.is_held_by(arch::thread_pointer()) || found.id == linux_system::call(SYS_gettid);
  }

  entry* find_own() noexcept {
    entry* found = find(arch::thread_pointer());
    if (found == nullptr || !is_own(*found)) {
      return nullptr;
    }
    if (found->predates_fork) [[unlikely]] {
      found->predates_fork = false;
      found->life.join_child();
      rely_on_mark(*found);
    }
    return found;
  }

  bool take(void* bound) noexcept {
    const std::uintptr_t thread = arch::thread_pointer();
    takers_.lock();
    entry* vacant = probe(thread, [thread](const entry& each) {
      return each.life.is_marked() || each.is_held_by(thread + needs_id);
    });
    if (vacant != nullptr) {
      if (vacant->thread.load(arch::relaxed) == 0) {
        vacant->used_before = last_used_;
        arch::compiler_fence();  // Partner of a fork, whose child must find the list whole.
        last_used_ = vacant;
      }
      vacant->thread.store(thread + needs_id, arch::relaxed);
      arch::release_fence();  // Partner of the acquire in robust_life::is_marked.
      if (vacant->life.is_marked()) {
        (void)vacant->life.has_ended();
      }
      vacant->id = linux_system::call(SYS_gettid);
      vacant->bound = bound;
      vacant->predates_fork = false;
    }
    takers_.unlock();
    if (vacant != nullptr) {
      // Only now, since the C library may lock a monitor.
      vacant->life.begin();
      rely_on_mark(*vacant);
    }
    return vacant != nullptr;
  }

  static void rely_on_mark(entry& own) noexcept {
    if (robust_life::will_caller_be_marked()) {
      own.thread.store(arch::thread_pointer(), arch::relaxed);
    }
  }

  entry entries_[capacity];
  entry* last_used_;
  address_lock<linux_system> takers_;
};

}  // namespace objmon::ports
