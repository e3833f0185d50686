// A pointer for each thread, where no module that has static TLS includes objmon.
//
// Dynamic TLS would allocate, initial-exec TLS can make dlopen fail, and a pthread key is cleared
// while the thread's destructors still run. So threads are found by their thread pointer. A new
// thread may get a dead one's, but by then the kernel has marked the dead one's seat.
#pragma once

#include <sys/mman.h>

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
    seat* own = find_own();
    if (own == nullptr) {
      own = take();
    }
    if (own != nullptr) {
      own->bound = bound;
    }
    return own != nullptr;
  }

  /// In the child of a fork, where no seat will ever be marked: empties them all, and returns what
  /// the caller had stored.
  [[nodiscard]] void* clear() noexcept {
    const std::uintptr_t thread = arch::thread_pointer();
    const seat* own = probe(thread, [thread](const seat& each) {
      return each.is_held_by(thread) || each.is_held_by(thread + needs_id);
    });
    void* bound = own != nullptr ? own->bound : nullptr;
    madvise(this, sizeof(seat_table), MADV_DONTNEED);
    return bound;
  }

 private:
  static constexpr std::uint32_t index_bits = 17;
  static constexpr std::uint32_t capacity = 1U << index_bits;

  /// Added to the thread pointer of a seat that will not be marked. Its thread's id tells instead.
  static constexpr std::uintptr_t needs_id = 1;

  struct alignas(64) seat {
    arch::atomic<std::uintptr_t> thread;
    void* bound;
    long id;
    robust_life life;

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

  seat* find_own() noexcept {
    const std::uintptr_t thread = arch::thread_pointer();
    const auto is_own = [thread](const seat& each) {
      return each.is_held_by(thread) ||
             (each.is_held_by(thread + needs_id) && each.id == linux_system::call(SYS_gettid));
    };
    seat* found = probe(thread, is_own);
    return found != nullptr && is_own(*found) ? found : nullptr;
  }

  seat* take() noexcept {
    const std::uintptr_t thread = arch::thread_pointer();
    takers_.lock();
    seat* vacant = probe(thread, [thread](const seat& each) {
      return each.life.is_marked() || each.is_held_by(thread + needs_id);
    });
    if (vacant != nullptr) {
      vacant->thread.store(thread + needs_id, arch::relaxed);
      arch::release_fence();  // Partner of the acquire in robust_life::is_marked.
      if (vacant->life.is_marked()) {
        (void)vacant->life.has_ended();
      }
      vacant->life.begin();
      vacant->id = linux_system::call(SYS_gettid);
      if (vacant->life.will_be_marked()) {
        vacant->thread.store(thread, arch::relaxed);
      }
    }
    takers_.unlock();
    return vacant;
  }

  seat seats_[capacity];
  address_lock<linux_system> takers_;
};

}  // namespace objmon::ports
