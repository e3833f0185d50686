// Who holds a monitor and is blocked on it, and which monitors a thread holds.
#pragma once

#include <objmon/runtime/held_monitors.hpp>
#include <objmon/runtime/usage.hpp>
#include <objmon/safepoint.hpp>
