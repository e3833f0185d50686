// The task switch, for M0 and M3.
#include "processor.hpp"

#include <cstdint>

#include "board.hpp"

namespace {

constexpr int frame_words = 16;

volatile std::uint32_t& system_register(std::uintptr_t address) {
  return *reinterpret_cast<volatile std::uint32_t*>(address);
}

}  // namespace

// The processor has saved half of the registers. These instructions are in the M0's set.
extern "C" [[gnu::naked]] void on_switch() {
  asm(R"(
    .syntax unified
    mrs   r0, psp
    subs  r0, #32
    mov   r1, r0
    stmia r1!, {r4-r7}
    mov   r4, r8
    mov   r5, r9
    mov   r6, r10
    mov   r7, r11
    stmia r1!, {r4-r7}
    bl    switch_stacks
    mov   r1, r0
    adds  r0, #16
    ldmia r0!, {r4-r7}
    mov   r8, r4
    mov   r9, r5
    mov   r10, r6
    mov   r11, r7
    ldmia r1!, {r4-r7}
    msr   psp, r0
    movs  r0, #2
    mvns  r0, r0    @ return to a task, on its own stack
    bx    r0
  )");
}

extern "C" void on_supervisor_call() {}

std::uint32_t* processor::first_frame(std::uint32_t* end, void (*entry)()) {
  std::uint32_t* frame = end - frame_words;
  frame[14] = reinterpret_cast<std::uint32_t>(entry) & ~1U;  // pc
  frame[15] = 1U << 24;                                      // xPSR: Thumb
  return frame;
}

void processor::request_switch() {
  system_register(0xE000'ED04) = 1U << 28;  // ICSR: PendSV
}

void processor::start_switching(std::uint32_t ticks_per_second) {
  // The first switch saves registers that nobody wants.
  alignas(8) static std::uint32_t unwanted[frame_words / 2];
  asm volatile("msr psp, %0" ::"r"(unwanted + frame_words / 2));
  system_register(0xE000'ED20) = 0xFFFF'0000;  // SHPR3: neither handler preempts another
  system_register(0xE000'E014) = board::cycles_per_second / ticks_per_second - 1;
  system_register(0xE000'E018) = 0;
  system_register(0xE000'E010) = 7;  // SysTick: on the processor's clock, with its interrupt
  for (;;) {
    request_switch();
  }
}
