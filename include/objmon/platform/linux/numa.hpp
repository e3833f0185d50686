// Asks Linux on which NUMA node the caller is running.
#pragma once

#include <sys/syscall.h>

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/platform/linux/calls.hpp>
#include <objmon/platform/linux/vdso.hpp>

namespace objmon::ports {

/// Like the clock, it is read through the vDSO where that has it, and not through the C library.
class linux_numa {
 public:
  /// Zero if the system will not say.
#ifdef __clang__
  [[clang::no_sanitize("function", "cfi-icall")]]
#endif
  static std::uint32_t node() noexcept {
    unsigned number = 0;
    const getcpu_function known = reader.load(arch::relaxed);
    (void)(known != nullptr ? known : find_reader())(nullptr, &number, nullptr);
    return number;
  }

 private:
  using getcpu_function = long (*)(unsigned* processor, unsigned* node, void* unused);

  OBJMON_MODULE_LOCAL static long ask_kernel(unsigned* processor, unsigned* number,
                                             void* unused) noexcept {
    return linux_calls::call(SYS_getcpu, processor, number, unused);
  }

  OBJMON_MODULE_LOCAL OBJMON_COLD static getcpu_function find_reader() noexcept {
    const preserved_errno preserved;
    const std::uintptr_t address = elf::find_in_vdso("__vdso_getcpu");
    const auto found = address != 0 ? reinterpret_cast<getcpu_function>(address) : &ask_kernel;
    reader.store(found, arch::relaxed);
    return found;
  }

  OBJMON_MODULE_LOCAL static constinit inline arch::atomic<getcpu_function> reader{};
};

}  // namespace objmon::ports
