// Define or include your own policies here, and add each to the list in ../meson.build.
#pragma once

#include <objmon/objmon.hpp>
