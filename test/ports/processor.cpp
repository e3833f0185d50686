// The description of whichever processor this is built for. EXPECTED_CPU names it, if given.
#include <bit>
#include <cstdint>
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

TEST_CASE("the cycle counter advances across pauses and fences") {
  // One reading may wrap, or come from another core.
  int rises = 0;
  constexpr int samples = 10;
  for (int sample = 0; sample < samples; ++sample) {
    const std::uint64_t before = arch::cpu::cycles();
    support::poll_until([before] {
      arch::cpu::pause();
      arch::acquire_fence();
      arch::release_fence();
      arch::full_fence();
      return arch::cpu::cycles() != before;
    });
    rises += arch::cpu::cycles() > before ? 1 : 0;
  }
  CHECK(rises > samples / 2);
}

}  // namespace
