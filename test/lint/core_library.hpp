// Precompiled for the sources through which clang-tidy need not check the library's core again.
#pragma once

#include "../support/no_forced_inlining.hpp"
#include "standard_library.hpp"

#include <objmon/objmon.hpp>
