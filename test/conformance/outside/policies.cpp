// A user's policies, for the installed suite: one monitor that passes, and one that must not.
#include <cstdint>

#include <objmon/objmon.hpp>

#include "conformance/enrol.hpp"

struct newest_first : objmon::queue::lifo {};

struct pick_removes : objmon::queue::lifo {
  static objmon::waiter& pick(objmon::entry_queue& queue) noexcept {
    objmon::waiter& first = *queue.entries.front();
    queue.remove(first);
    return first;
  }
};

struct always_expired : objmon::bias::earned<1> {
  static objmon::revocation on_revoke(std::uint32_t /*stamp*/) noexcept {
    return objmon::revocation::expired;
  }
};

const conformance::enrol<objmon::basic_object_monitor<newest_first>,
                         objmon::basic_object_monitor<pick_removes, always_expired>>
    enrolled;
