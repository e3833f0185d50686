// What each module (an executable, a shared object or a DLL) keeps for itself and shows to others.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>

namespace objmon::ports {

/// Modules of different versions read each other's, so this never changes.
struct module_record {
  static constexpr std::uint64_t expected_signature = 0xD1B7'6F62'6A6D'6E93;

  arch::atomic<void*> root;
  std::uint32_t layout;              ///< A hash of all that modules must agree on.
  void** (*locate_cell)() noexcept;  ///< The thread's context pointer, where the port has one.
  std::uint64_t signature = expected_signature;  ///< Tells it from the module's other data.
};

/// What a thread is bound to at first.
template <class T>
OBJMON_MODULE_LOCAL constinit inline T unbound{};

/// FNV-1a over whole numbers.
template <class... Numbers>
constexpr std::uint32_t hash_layout(Numbers... numbers) noexcept {
  std::uint32_t hash = 0x811C'9DC5;
  ((hash = (hash ^ static_cast<std::uint32_t>(numbers)) * 0x100'0193), ...);
  return hash;
}

}  // namespace objmon::ports

extern "C" {
OBJMON_MODULE_LOCAL extern objmon::ports::module_record objmon_module;
}

#define OBJMON_DEFINE_MODULE_RECORD(layout, locate_cell)                   \
  extern "C" {                                                             \
  OBJMON_KEEP constinit inline objmon::ports::module_record objmon_module{ \
      {}, layout, locate_cell};                                            \
  }
