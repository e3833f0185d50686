// The description of whichever processor this is built for. EXPECTED_CPU names it, if given.
#include <bit>
#include <cstdint>
#include <thread>
#include <type_traits>

#include <doctest/doctest.h>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/cpu.hpp>

#include "support/threads.hpp"

namespace {

namespace arch = objmon::arch;

#ifdef EXPECTED_CPU
static_assert(std::is_same_v<arch::cpu, arch::EXPECTED_CPU>);
#endif
static_assert(std::has_single_bit(arch::cpu::cache_line));
static_assert(sizeof(arch::atomic<std::uint32_t>) == 4);
static_assert(arch::atomic<std::uint32_t>::is_always_lock_free);
static_assert(arch::atomic<void*>::is_always_lock_free);

TEST_CASE("a spin with pauses and fences sees what another thread has published") {
  int data = 0;
  arch::atomic<std::uint32_t> is_ready{0};
  const std::jthread writer{[&] {
    data = 1;
    arch::release_fence();
    is_ready.store(1, arch::release);
  }};
  support::poll_until([&] {
    arch::cpu::pause();
    arch::acquire_fence();
    arch::full_fence();
    return is_ready.load(arch::acquire) != 0;
  });
  CHECK(data == 1);
}

}  // namespace
