// RISC-V, 32-bit and 64-bit.
#pragma once

#include <cstddef>

namespace objmon::arch {

struct riscv {
  static constexpr std::size_t cache_line = 64;

  /// `pause`, spelled for any assembler. A core without Zihintpause runs it as an empty fence.
  static void pause() noexcept { asm volatile(".insn i 0x0f, 0, x0, x0, 0x010" ::: "memory"); }
};

}  // namespace objmon::arch
