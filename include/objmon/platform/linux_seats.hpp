// A pointer for each thread, where no module that has static TLS includes objmon.
//
// Dynamic TLS would allocate, initial-exec TLS can make dlopen fail, and a pthread key is cleared
// while the thread's destructors still run. So threads are found by their thread pointer. A new
// thread may get a dead one's, but by then the kernel has marked the dead one's seat.
#pragma once

#include <cstdint>
#include <new>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/arch/sanitizer.hpp>
#include <objmon/arch/thread_pointer.hpp>
#include <objmon/platform/address_wait.hpp>
#include <objmon/platform/linux_system.hpp>
#include <objmon/platform/robust_life.hpp>

namespace objmon::ports {

/// Open addressing on fresh, zeroed pages, of which it touches about one for each live thread.
class seat_table {
 public:
  /// Null when there is no memory.
  static seat_table* create() noexcept {
    void* pages = linux_system::allocate(sizeof(seat_table));
    if (pages != nullptr) {
      arch::mark_inherited(pages, sizeof(seat_table));
    }
    return static_cast<seat_table*>(pages);
  }

  /// Null, too, if the caller's seat is not the first that it would try.
  [[nodiscard]] OBJMON_INLINE void* guess() noexcept {
    const std::uintptr_t thread = arch::thread_pointer();
    const seat& first = seats_[index_of(thread)];
    return first.is_held_by(thread) ? first.bound : nullptr;
  }

  /// Null until the caller has stored something.
  [[nodiscard]] void* load() noexcept {
    const seat* own = find_own();
    return own != nullptr ? own->bound : nullptr;
  }

  /// False if every seat is taken.
  [[nodiscard]] bool store(void* bound) noexcept {
    if (seat* own = find_own()) {
      own->bound = bound;
      return true;
    }
    return take(bound);
  }

  /// The child knows the forker by its thread pointer alone, so no dead thread's seat may have
  /// that.
  void prepare_for_fork() noexcept {
    if (const seat* found = find(arch::thread_pointer()); found != nullptr && !is_own(*found)) {
      (void)take(nullptr);
    }
  }

  /// In the child of a fork, by any thread. No seat will be marked, and only the forker, which has
  /// the id of the process, may go on using the one with its thread pointer.
  void recover_from_fork() noexcept {
    ::new (&takers_) address_lock<linux_system>;
    const long forker = linux_calls::process_id();
    for (seat* each = last_used_; each != nullptr; each = each->used_before) {
      each->thread.store(each->thread.load(arch::relaxed) | needs_id, arch::relaxed);
      each->id = forker;
      each->predates_fork = true;
    }
  }

 private:
  static constexpr std::uint32_t index_bits = 17;
  static constexpr std::uint32_t capacity = 1U << index_bits;

  /// Added to the thread pointer of a seat that will not be marked. Its thread's id tells instead.
  static constexpr std::uintptr_t needs_id = 1;

  struct alignas(64) seat {
    arch::atomic<std::uintptr_t> thread;
    void* bound;
    robust_life life;
    long id;
    seat* used_before;
    bool predates_fork;

    /// In this order: whoever takes over a seat changes `thread` before clearing the mark.
    [[nodiscard]] OBJMON_INLINE bool is_held_by(std::uintptr_t pointer) const noexcept {
      return !life.is_marked() && thread.load(arch::relaxed) == pointer;
    }
  };

  OBJMON_INLINE static std::uint32_t index_of(std::uintptr_t thread) noexcept {
    return static_cast<std::uint32_t>(thread >> 6) * 0x9E37'79B1 >> (32 - index_bits);
  }

  /// The first seat on a thread's path that suits, or else the unused one that ends the path.
  template <class Suits>
  seat* probe(std::uintptr_t thread, Suits suits) noexcept {
    for (std::uint32_t step = 0; step < capacity; ++step) {
      seat& each = seats_[(index_of(thread) + step) % capacity];
      if (each.thread.load(arch::relaxed) == 0 || suits(each)) {
        return &each;
      }
    }
    return nullptr;
  }

  /// The first seat on its path that has that thread pointer, or null.
  seat* find(std::uintptr_t thread) noexcept {
    const auto has_pointer = [thread](const seat& each) {
      return each.is_held_by(thread) || each.is_held_by(thread + needs_id);
    };
    seat* found = probe(thread, has_pointer);
    return found != nullptr && has_pointer(*found) ? found : nullptr;
  }

  /// For a seat that has the caller's thread pointer.
  static bool is_own(const seat& found) noexcept {
    return found.is_held_by(arch::thread_pointer()) || found.id == linux_system::call(SYS_gettid);
  }

  seat* find_own() noexcept {
    seat* found = find(arch::thread_pointer());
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
    seat* vacant = probe(thread, [thread](const seat& each) {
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

  static void rely_on_mark(seat& own) noexcept {
    if (robust_life::will_caller_be_marked()) {
      own.thread.store(arch::thread_pointer(), arch::relaxed);
    }
  }

  seat seats_[capacity];
  seat* last_used_;
  address_lock<linux_system> takers_;
};

}  // namespace objmon::ports
