// Precompiled for the sources through which clang-tidy need not check the library's core again.
#pragma once

#include "standard_library.hpp"

#include <objmon/objmon.hpp>
