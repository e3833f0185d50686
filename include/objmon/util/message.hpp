// Builds a failure's text on the stack: printf may allocate or take a lock.
#pragma once

#include <cstddef>
#include <cstdint>

#include <objmon/util/fixed_array.hpp>

namespace objmon::detail {

/// Text past the capacity is dropped.
template <std::size_t Capacity>
class message {
 public:
  message& text(const char* piece) noexcept {
    for (; *piece != '\0'; ++piece) {
      put(*piece);
    }
    return *this;
  }

  message& number(std::intptr_t value) noexcept {
    const auto bits = static_cast<std::uintptr_t>(value);
    return value < 0 ? text("-").digits(0 - bits, 10) : digits(bits, 10);
  }

  message& address(const void* pointer) noexcept {
    return text("0x").digits(reinterpret_cast<std::uintptr_t>(pointer), 16);
  }

  [[nodiscard]] const char* c_str() const noexcept { return &letters_[0]; }

 private:
  void put(char letter) noexcept {
    if (size_ < Capacity) {
      letters_[size_++] = letter;
    }
  }

  message& digits(std::uintptr_t value, std::uintptr_t base) noexcept {
    std::uintptr_t place = 1;
    while (value / place >= base) {
      place *= base;
    }
    for (; place != 0; place /= base) {
      put("0123456789abcdef"[value / place % base]);
    }
    return *this;
  }

  fixed_array<char, Capacity + 1> letters_{};
  std::size_t size_ = 0;
};

}  // namespace objmon::detail
