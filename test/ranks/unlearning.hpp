// A shared object that is compiled without OBJMON_CHECK_ORDER.
#pragma once

#include <memory>
#include <shared_mutex>

#include <objmon/objmon.hpp>

namespace unlearning {

using foreign = objmon::ranked<std::shared_mutex, 5>;

[[gnu::visibility("default")]] void lock(objmon::object_monitor& monitor);
[[gnu::visibility("default")]] void unlock(objmon::object_monitor& monitor);
[[gnu::visibility("default")]] void unlock_shared(foreign& lock);
[[gnu::visibility("default")]] void in_world(const void* world, void (*work)());
/// The name lasts as long as the result.
[[gnu::visibility("default")]] std::shared_ptr<void> name(objmon::object_monitor& monitor,
                                                          const char* text);

}  // namespace unlearning
