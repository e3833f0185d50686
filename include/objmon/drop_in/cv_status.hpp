// The result of a wait, as the standard gives it.
#pragma once

#include <condition_variable>

#include <objmon/core/queue/wait.hpp>

namespace objmon::detail {

constexpr std::cv_status to_cv_status(wait_status status) noexcept {
  return status == wait_status::timeout ? std::cv_status::timeout : std::cv_status::no_timeout;
}

}  // namespace objmon::detail
