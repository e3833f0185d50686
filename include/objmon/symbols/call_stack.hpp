// Takes the addresses of the calling code, with no allocation.
//
// Every code address here is a return address: the instruction that it stands for is the one
// before it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include <objmon/arch/compiler.hpp>
#include <objmon/util/fixed_array.hpp>

#ifdef __linux__
#include <unwind.h>
#endif

namespace objmon::detail {

/// The innermost calls of a thread, innermost first.
class call_stack {
 public:
  static constexpr std::size_t most_frames = 32;

  /// The caller's own, from the compiler's unwinder. It takes a microsecond or two. Empty on a
  /// system other than Linux.
  [[nodiscard]] OBJMON_OUT_OF_LINE static call_stack capture() noexcept {
    call_stack stack;
#ifdef __linux__
    _Unwind_Backtrace(add_frame, &stack);
#endif
    return stack;
  }

  [[nodiscard]] std::span<const void* const> addresses() const noexcept {
    return {&addresses_[0], size_};
  }

  friend bool operator==(const call_stack& one, const call_stack& other) noexcept {
    return std::ranges::equal(one.addresses(), other.addresses());
  }

 private:
#ifdef __linux__
  static _Unwind_Reason_Code add_frame(_Unwind_Context* frame, void* filled) noexcept {
    auto& stack = *static_cast<call_stack*>(filled);
    if (const auto address = _Unwind_GetIP(frame); address != 0) {
      stack.addresses_[stack.size_++] = reinterpret_cast<const void*>(address);
    }
    return stack.size_ < most_frames ? _URC_NO_REASON : _URC_END_OF_STACK;
  }
#endif

  fixed_array<const void*, most_frames> addresses_{};
  std::size_t size_ = 0;
};

}  // namespace objmon::detail
