// How reports and traces spell names, addresses and times, whatever the locale.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <objmon/platform/time.hpp>
#include <objmon/util/message.hpp>

namespace objmon::detail {

/// The bytes in the well-formed UTF-8 character that `text` starts with; zero if there is none.
[[nodiscard]] constexpr std::size_t utf8_length(std::string_view text) noexcept {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) {
    return 1;
  }
  const std::size_t length = 2 + std::size_t{lead >= 0xE0} + std::size_t{lead >= 0xF0};
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) {
    return 0;
  }
  std::uint32_t code = lead & (0x7FU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80) {
      return 0;
    }
    code = code << 6 | static_cast<std::uint32_t>(next & 0x3F);
  }
  const bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x1'0000);
  const bool surrogate = 0xD800 <= code && code <= 0xDFFF;
  return overlong || surrogate || code > 0x10'FFFF ? 0 : length;
}

/// The inside of a JSON string, which also keeps a name on its line in a report. A byte that is not
/// UTF-8 becomes the replacement character.
[[nodiscard]] inline std::string escape(std::string_view text) {
  constexpr std::string_view hex_digits = "0123456789abcdef";
  std::string result;
  while (!text.empty()) {
    const auto first = static_cast<unsigned char>(text.front());
    const std::size_t length = utf8_length(text);
    if (length == 0) {
      result += "\\ufffd";
    } else if (first == '"' || first == '\\') {
      result += {'\\', text.front()};
    } else if (first == '\n') {
      result += "\\n";
    } else if (first < 0x20 || first == 0x7F) {
      result += {'\\', 'u', '0', '0', hex_digits[first / 16], hex_digits[first % 16]};
    } else {
      result += text.substr(0, length);
    }
    text.remove_prefix(length != 0 ? length : 1);
  }
  return result;
}

[[nodiscard]] inline std::string quote(std::string_view text) {
  return '"' + escape(text) + '"';
}

[[nodiscard]] inline std::string address_text(const void* address) {
  return message<32>{}.address(address).c_str();
}

[[nodiscard]] inline std::string monitor_label(std::string_view name, const void* address) {
  return name.empty() ? "monitor " + address_text(address) : quote(name);
}

[[nodiscard]] inline std::string thread_label(std::string_view name, std::uint32_t id) {
  const std::string number = "thread " + std::to_string(id);
  return name.empty() ? number : number + ' ' + quote(name);
}

/// A time that is not negative, in `unit`s to three decimal places.
[[nodiscard]] inline std::string time_text(nanoseconds time, nanoseconds unit) {
  const nanoseconds thousandths = time / (unit / 1000);
  return std::to_string(thousandths / 1000) + '.' +
         std::to_string(1000 + thousandths % 1000).substr(1);
}

/// A figure, set right in a column of a table.
[[nodiscard]] inline std::string column(const std::string& text) {
  constexpr std::size_t width = 12;
  return std::string(text.size() < width ? width - text.size() : 1, ' ') + text;
}

[[nodiscard]] inline std::string milliseconds_column(nanoseconds time) {
  return column(time_text(time, millisecond));
}

[[nodiscard]] inline std::string rows_left_out(std::size_t rows, std::size_t most_rows) {
  return rows > most_rows ? "and " + std::to_string(rows - most_rows) + " more\n" : "";
}

}  // namespace objmon::detail
