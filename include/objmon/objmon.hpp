// Monitors, conditions, policies and lockers.
#pragma once

#include <objmon/condition.hpp>
#include <objmon/lockers.hpp>
#include <objmon/monitor.hpp>
#include <objmon/monitor/no_locks_held.hpp>
#include <objmon/policy/bias_eager.hpp>
#include <objmon/policy/queue_hotspot.hpp>
#include <objmon/policy/spin_hotspot.hpp>
#include <objmon/this_context.hpp>
