// The one C++ file of the tests in C.
#include <objmon/c/definitions.hpp>
