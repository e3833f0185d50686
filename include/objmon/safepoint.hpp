// Safepoints, handshakes, suspension, moving monitors, and who holds what.
#pragma once

#include <objmon/objmon.hpp>
#include <objmon/runtime/handshake.hpp>
#include <objmon/runtime/held_monitors.hpp>
#include <objmon/runtime/move.hpp>
#include <objmon/runtime/mutator.hpp>
#include <objmon/runtime/stop_the_world.hpp>
#include <objmon/runtime/suspension.hpp>
#include <objmon/runtime/usage.hpp>
