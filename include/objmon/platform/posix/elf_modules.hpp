// Finds the other modules of an ELF process, with no symbol exported: each carries a note that
// points at its record, and the loader lists the notes.
#pragma once

#include <cstddef>
#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/platform/module.hpp>
#include <objmon/util/create_once.hpp>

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
  static constexpr std::uint32_t loaded = 1;
  static constexpr std::uint32_t dynamic = 2;
  static constexpr std::uint32_t notes = 4;
  static constexpr std::uint32_t writable = 2;

  [[nodiscard]] bool is_data() const noexcept { return type == loaded && (flags & writable) != 0; }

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

/// As OBJMON_DEFINE_ELF_NOTE lays it out.
struct note {
  std::uint32_t name_size;
  std::uint32_t description_size;
  std::uint32_t type;
  char name[8];
  std::int32_t distance;
};

struct loaded_module {
  [[nodiscard]] const segment* begin() const noexcept { return segments; }
  [[nodiscard]] const segment* end() const noexcept { return segments + segment_count; }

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

/// Where the module's note says that its record is, or zero. A linker may put notes of different
/// alignments in one segment, so their sizes do not lead from one to the next.
inline std::uintptr_t address_in_note(const loaded_module& module) noexcept {
  for (const segment& each : module) {
    const std::uintptr_t start = module.base + each.address;
    const std::uintptr_t end = each.type == segment::notes ? start + each.memory_size : start;
    for (std::uintptr_t at = start; at + sizeof(note) <= end; at += alignof(note)) {
      const auto* found = reinterpret_cast<const note*>(at);
      if (found->name_size == 8 && __builtin_memcmp(found->name, "objmon1", 8) == 0) {
        return at + offsetof(note, distance) + static_cast<std::uintptr_t>(found->distance);
      }
    }
  }
  return 0;
}

/// The first record that starts between those addresses, in the module's initialized data.
/// It reads other variables, and the gaps between them.
[[gnu::no_sanitize_address, gnu::no_sanitize_thread]] inline module_record* record_between(
    const loaded_module& module, std::uintptr_t lowest, std::uintptr_t highest) noexcept {
  constexpr std::uintptr_t step = alignof(module_record);
  for (const segment& each : module) {
    const std::uintptr_t start = module.base + each.address;
    const std::uintptr_t end = each.is_data() ? start + each.file_size : start;
    for (std::uintptr_t at = ((start > lowest ? start : lowest) + step - 1) / step * step;
         at <= highest && at < end && end - at >= sizeof(module_record); at += step) {
      auto* record = reinterpret_cast<module_record*>(at);
      if (record->signature == module_record::expected_signature) {
        return record;
      }
    }
  }
  return nullptr;
}

/// Null for a module that does not include objmon.
inline module_record* record_of(const loaded_module& module) noexcept {
  const std::uintptr_t noted = address_in_note(module);
  if (noted == 0) {
    return nullptr;
  }
  module_record* found = record_between(module, noted, noted);
  // patchelf moves the notes of a module that it edits, and leaves their contents as they were.
  return found != nullptr ? found : record_between(module, 0, UINTPTR_MAX);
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
      root = detail::fill_once(record->root, root);
    }
  });
  return root;
}

}  // namespace objmon::ports::elf
