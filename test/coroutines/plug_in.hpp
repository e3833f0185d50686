// All that the plug-in exports.
#pragma once

#include <objmon/coroutine.hpp>

/// Starts a coroutine that calls `section` under the mutex.
[[gnu::visibility("default")]] void queue_in_plug_in(objmon::async_mutex& mutex, void (*section)());
