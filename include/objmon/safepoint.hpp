// Safepoints, handshakes, suspension, and moving monitors.
#pragma once

#include <objmon/objmon.hpp>
#include <objmon/runtime/handshake.hpp>
#include <objmon/runtime/move.hpp>
#include <objmon/runtime/mutator.hpp>
#include <objmon/runtime/stop_the_world.hpp>
#include <objmon/runtime/suspension.hpp>
