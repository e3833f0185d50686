// How a failure's message, which must not allocate, spells names and the thread that it is about.
#pragma once

#include <cstddef>
#include <cstdint>

#include <objmon/core/process/attach.hpp>
#include <objmon/symbols/system_thread.hpp>
#include <objmon/tables/name_table.hpp>
#include <objmon/util/fixed_array.hpp>
#include <objmon/util/message.hpp>
#include <objmon/util/scoped_hold.hpp>

namespace objmon::detail {

/// Adds a space and the name in quotes, or nothing if it is empty. It stays on the line.
template <std::size_t Capacity>
void add_name(message<Capacity>& line, const char* name) noexcept {
  if (*name == '\0') {
    return;
  }
  line.text(" \"");
  for (; *name != '\0'; ++name) {
    const bool is_control = static_cast<unsigned char>(*name) < 0x20 || *name == 0x7F;
    const fixed_array<char, 2> letter{is_control ? '?' : *name, '\0'};
    line.text(*name == '"' || *name == '\\' ? "\\" : "").text(&letter[0]);
  }
  line.text("\"");
}

/// As in `thread 2 "audio" (tid 4711)`. A name that was given through objmon hides the system's.
[[nodiscard]] inline message<143> caller_label() noexcept {
  context& self = attached_context();
  short_name name;
  std::uint32_t system_id = 0;
  {
    const scoped_hold hold{process().contexts.lock};
    name = name_of_context(self.id);
    system_id = system_id_of(self.thread().lifecycle.life);
  }
  message<143> label;
  label.text(self.fiber.is_fiber() ? "fiber " : "thread ");
  label.number(static_cast<std::intptr_t>(self.id));
  add_name(label, name.empty() ? system_thread_name{system_id}.c_str() : name.c_str());
  if (system_id != 0) {
    label.text(" (tid ").number(static_cast<std::intptr_t>(system_id)).text(")");
  }
  return label;
}

}  // namespace objmon::detail
