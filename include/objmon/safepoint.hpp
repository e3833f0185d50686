// Safepoints and suspension.
#pragma once

#include <objmon/objmon.hpp>
#include <objmon/runtime/mutator.hpp>
#include <objmon/runtime/stop_the_world.hpp>
#include <objmon/runtime/suspension.hpp>
