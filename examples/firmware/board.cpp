// From reset to the kernel.
#include "board.hpp"

#include <cstdint>
#include <cstring>

using handler = void (*)();

// From the linker script.
extern "C" char data_begin[], data_end[], data_image[], bss_begin[], bss_end[];
extern "C" handler constructors_begin[], constructors_end[];

extern "C" [[noreturn]] void on_reset() {
  std::memcpy(data_begin, data_image, static_cast<std::size_t>(data_end - data_begin));
  std::memset(bss_begin, 0, static_cast<std::size_t>(bss_end - bss_begin));
  for (const handler* each = constructors_begin; each != constructors_end; ++each) {
    (*each)();
  }
  start_kernel();
}

namespace {

void on_fault() {
  board::print("processor fault\n");
  board::exit(false);
}

[[gnu::used, gnu::section(".vectors")]] const handler vectors[] = {
    on_reset, on_fault, on_fault,           on_fault, on_fault, on_fault,  nullptr, nullptr,
    nullptr,  nullptr,  on_supervisor_call, nullptr,  nullptr,  on_switch, on_tick};

void ask_host(std::uint32_t operation, std::uintptr_t argument) {
  asm volatile("mov r0, %0\n\tmov r1, %1\n\tbkpt 0xab" ::"r"(operation), "r"(argument)
               : "r0", "r1", "memory");
}

}  // namespace

void board::print(const char* text) {
  constexpr std::uint32_t write_text = 0x04;
  ask_host(write_text, reinterpret_cast<std::uintptr_t>(text));
}

void board::print(std::uint32_t number) {
  char digits[11]{};
  char* first = &digits[10];
  do {
    *--first = static_cast<char>('0' + number % 10);
    number /= 10;
  } while (number != 0);
  print(first);
}

void board::exit(bool succeeded) {
  constexpr std::uint32_t stop = 0x18;
  constexpr std::uint32_t application_exit = 0x20026;
  constexpr std::uint32_t run_time_error = 0x20023;
  for (;;) {
    ask_host(stop, succeeded ? application_exit : run_time_error);
  }
}
