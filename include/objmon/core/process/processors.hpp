// Whether the process's threads can run side by side, which may become so at any time.
#pragma once

#include <cstdint>
#include <type_traits>

#include <objmon/arch/compiler.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/util/published.hpp>

namespace objmon::detail {

/// A yes is final.
class growing_processors {
 public:
  [[nodiscard]] bool are_several() noexcept {
    return were_several_ || has_spread_.get() != 0 || ask_now_and_then();
  }

  /// The port may be able to speak only for the calling thread, so each new one asks.
  void ask() noexcept {
    if (!were_several_ && has_spread_.get() == 0 && platform::is_multiprocessor()) {
      has_spread_.set(1);
    }
  }

 private:
  /// A prime, so that threads which take turns all get to ask.
  static constexpr std::uint32_t period = 61;

  OBJMON_COLD bool ask_now_and_then() noexcept {
    const std::uint32_t count = questions_.get();
    questions_.set(count + 1);
    if (count % period == 0) {
      ask();
    }
    return has_spread_.get() != 0;
  }

  bool were_several_ = platform::is_multiprocessor();
  published<std::uint32_t> has_spread_;
  published<std::uint32_t> questions_;
};

struct fixed_processors {
  [[nodiscard]] static bool are_several() noexcept { return platform::is_multiprocessor(); }
  static void ask() noexcept {}
};

template <class Port>
concept has_fixed_processors = requires { std::bool_constant<Port::is_multiprocessor()>{}; };

using processor_count =
    std::conditional_t<has_fixed_processors<platform>, fixed_processors, growing_processors>;

}  // namespace objmon::detail
