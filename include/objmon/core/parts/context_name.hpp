// A context's name.
#pragma once

#include <cstddef>

#include <objmon/util/fixed_array.hpp>

namespace objmon {

/// A copy of the name of a thread or fiber, as `context_handle::name` returns it. It holds the text
/// itself, and starts empty.
class context_name {
 public:
  /// The length of the longest name, in bytes.
  static constexpr std::size_t max_size = 47;

  /// Copies the text. If that is null or longer than `max_size`, returns false and changes nothing.
  constexpr bool assign(const char* text) noexcept {
    context_name copy;
    for (std::size_t at = 0; text != nullptr && at <= max_size; ++at) {
      copy.letters_[at] = text[at];
      if (text[at] == '\0') {
        *this = copy;
        return true;
      }
    }
    return false;
  }

  /// The text, which ends in a zero byte and is valid for as long as this object is.
  [[nodiscard]] constexpr const char* c_str() const noexcept { return &letters_[0]; }
  /// Whether the text has no characters.
  [[nodiscard]] constexpr bool empty() const noexcept { return letters_[0] == '\0'; }

  /// Compares the text with that of another name, or with a C string.
  friend bool operator==(const context_name&, const context_name&) = default;

  friend constexpr bool operator==(const context_name& name, const char* text) noexcept {
    context_name other;
    return other.assign(text) && name == other;
  }

 private:
  detail::fixed_array<char, max_size + 1> letters_{};
};

}  // namespace objmon
