// What the list of policies in ../meson.build needs.
#pragma once

#include <objmon/objmon.hpp>
#include <objmon/stateful/queue_numa.hpp>
