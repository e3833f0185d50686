// Finds the other modules of an ELF process, with no symbol exported: each carries a note that
// points at its record, and the loader lists the notes.
#pragma once

#include <cstddef>
#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/platform/module.hpp>

/// The pointer is relative, so the note needs no relocation.
#define OBJMON_DEFINE_ELF_NOTE()                  \
  asm(".pushsection .note.objmon, \"a\", %note\n" \
      ".balign 4\n"                               \
      ".long 8, 4, 1\n"                           \
      ".asciz \"objmon1\"\n"                      \
      ".long objmon_module - .\n"                 \
      ".popsection");

/// The ABI's own structures and calls are restated here, because <link.h> would define some three
/// thousand macros in every file, among them names that libev and LLVM use.
namespace objmon::ports::elf {

struct segment {
  static constexpr std::uint32_t notes = 4;

  std::uint32_t type;
#ifdef __LP64__
  std::uint32_t flags;
#endif
  std::uintptr_t offset;
  std::uintptr_t address;
  std::uintptr_t physical_address;
  std::uintptr_t file_size;
  std::uintptr_t memory_size;
#ifndef __LP64__
  std::uint32_t flags;
#endif
  std::uintptr_t alignment;
};

struct note {
  std::uint32_t name_size;
  std::uint32_t description_size;
  std::uint32_t type;
};

struct loaded_module {
  std::uintptr_t base;
  const char* path;
  const segment* segments;
  std::uint16_t segment_count;
};

[[gnu::visibility("default")]] int iterate(int (*visit)(loaded_module*, std::size_t, void*),
                                           void* argument) asm("dl_iterate_phdr");

/// In the order of loading.
template <class Visit>
void for_each_module(Visit visit) noexcept {
  const auto forward = [](loaded_module* each, std::size_t /*size*/, void* argument) {
    (*static_cast<Visit*>(argument))(*each);
    return 0;
  };
  iterate(forward, &visit);
}

inline module_record* record_among(std::uintptr_t first_note, const segment& notes) noexcept {
  const std::uintptr_t padding = notes.alignment == 8 ? 7 : 3;
  const auto aligned = [padding](std::uintptr_t address) { return (address + padding) & ~padding; };
  for (std::uintptr_t at = first_note; at + sizeof(note) <= first_note + notes.memory_size;) {
    const auto* header = reinterpret_cast<const note*>(at);
    const std::uintptr_t description = aligned(at + sizeof(note) + header->name_size);
    if (header->name_size == 8 && __builtin_memcmp(header + 1, "objmon1", 8) == 0) {
      const std::intptr_t distance = *reinterpret_cast<const std::int32_t*>(description);
      return reinterpret_cast<module_record*>(description + static_cast<std::uintptr_t>(distance));
    }
    at = aligned(description + header->description_size);
  }
  return nullptr;
}

/// Null for a module that does not include objmon.
inline module_record* record_of(const loaded_module& module) noexcept {
  module_record* found = nullptr;
  for (std::uint16_t index = 0; index < module.segment_count && found == nullptr; ++index) {
    if (const segment& each = module.segments[index]; each.type == segment::notes) {
      found = record_among(module.base + each.address, each);
    }
  }
  return found;
}

inline void* find_root() noexcept {
  void* root = nullptr;
  for_each_module([&root](const loaded_module& module) {
    if (const module_record* record = root == nullptr ? record_of(module) : nullptr) {
      // Acquire: partner of the release in fill_once.
      root = record->root.load(arch::acquire);
    }
  });
  return root;
}

/// Rivals meet at the first record. Every record is filled, since any module may be the last left.
inline void* offer_root(void* root) noexcept {
  for_each_module([&root](const loaded_module& module) {
    if (module_record* record = record_of(module)) {
      root = fill_once(record->root, root);
    }
  });
  return root;
}

}  // namespace objmon::ports::elf
