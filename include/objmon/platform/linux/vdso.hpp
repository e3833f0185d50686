// Finds the clock function that Linux maps into every process.
#pragma once

#include <cstdint>

#include <objmon/platform/posix/elf_modules.hpp>

namespace objmon::ports {

// <sys/auxv.h> would bring in <elf.h>.
[[gnu::visibility("default")]] unsigned long auxiliary_value(unsigned long key) asm("getauxval");

namespace elf {

struct file_header {
  unsigned char identity[24];
  std::uintptr_t entry;
  std::uintptr_t segments;
  std::uintptr_t sections;
  std::uint32_t flags;
  std::uint16_t size;
  std::uint16_t segment_size;
  std::uint16_t segment_count;
};

struct dynamic_entry {
  static constexpr std::intptr_t names = 5;
  static constexpr std::intptr_t symbols = 6;
  static constexpr std::intptr_t names_size = 10;

  std::intptr_t tag;
  std::uintptr_t value;
};

struct symbol {
  std::uint32_t name;
#ifdef __LP64__
  std::uint32_t kind;
#endif
  std::uintptr_t value;
  std::uintptr_t size;
#ifndef __LP64__
  std::uint32_t kind;
#endif
};

/// Not strcmp, which a program can replace.
inline bool is_same_name(const char* one, const char* other) noexcept {
  for (; *one != '\0' && *one == *other; ++one) {
    ++other;
  }
  return *one == *other;
}

/// Zero if there is no vDSO, or no such function in it.
inline std::uintptr_t find_in_vdso(const char* name) noexcept {
  constexpr unsigned long vdso_header = 33;  // AT_SYSINFO_EHDR
  const std::uintptr_t image = auxiliary_value(vdso_header);
  if (image == 0) {
    return 0;
  }
  const auto& header = *reinterpret_cast<const file_header*>(image);
  const auto* segments = reinterpret_cast<const segment*>(image + header.segments);
  std::uintptr_t base = 0;
  const dynamic_entry* entry = nullptr;
  for (const segment& each : loaded_module{0, nullptr, segments, header.segment_count}) {
    if (each.type == segment::dynamic) {
      base = image + each.offset - each.address;
      entry = reinterpret_cast<const dynamic_entry*>(image + each.offset);
    }
  }
  std::uintptr_t names = 0;
  std::uintptr_t names_size = 0;
  std::uintptr_t symbols = 0;
  for (; entry != nullptr && entry->tag != 0; ++entry) {
    names = entry->tag == dynamic_entry::names ? base + entry->value : names;
    names_size = entry->tag == dynamic_entry::names_size ? entry->value : names_size;
    symbols = entry->tag == dynamic_entry::symbols ? base + entry->value : symbols;
  }
  // The kernel's linker scripts put the names straight after the symbols.
  for (std::uintptr_t at = symbols; at != 0 && at + sizeof(symbol) <= names; at += sizeof(symbol)) {
    const auto& each = *reinterpret_cast<const symbol*>(at);
    if (each.name < names_size &&
        is_same_name(reinterpret_cast<const char*>(names + each.name), name)) {
      return base + each.value;
    }
  }
  return 0;
}

}  // namespace elf
}  // namespace objmon::ports
