// Finds the record in modules that are laid out as other tools than the build's linker leave them.
#include <doctest/doctest.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <objmon/platform/posix/elf_modules.hpp>

namespace {

namespace elf = objmon::ports::elf;

struct alignas(8) image {
  /// A build id, whose size is no multiple of eight.
  std::array<std::uint32_t, 9> other_note{4, 20, 3};
  elf::note note{8, 4, 1, "objmon1", 0};
  std::array<std::uint64_t, 32> other_data{};
  objmon::ports::module_record record{};
};

constexpr std::int32_t true_distance = offsetof(image, record) - offsetof(image, note.distance);

objmon::ports::module_record* record_of(image& loaded, std::uintptr_t note_alignment) {
  std::array<elf::segment, 2> segments{};
  auto& [notes, data] = segments;
  notes.type = elf::segment::notes;
  notes.memory_size = offsetof(image, other_data);
  notes.alignment = note_alignment;
  data.type = elf::segment::loaded;
  data.flags = elf::segment::writable;
  data.address = offsetof(image, other_data);
  data.file_size = sizeof(image) - data.address;
  return elf::record_of({reinterpret_cast<std::uintptr_t>(&loaded), "", segments.data(), 2});
}

}  // namespace

TEST_CASE("the note is found among notes of another alignment, as mold places it") {
  image loaded;
  loaded.note.distance = true_distance;
  CHECK(record_of(loaded, 8) == &loaded.record);
}

TEST_CASE("the record is found after its note has been moved, as patchelf does") {
  for (const std::int32_t moved_by : {8, 3, -8, 1 << 20, -(1 << 20)}) {
    image loaded;
    loaded.note.distance = true_distance - moved_by;
    CHECK(record_of(loaded, 4) == &loaded.record);
  }
}

TEST_CASE("a module without the note has no record") {
  image loaded;
  loaded.note = {};
  CHECK(record_of(loaded, 4) == nullptr);
}
