// A shared object, for the profile's test to find in a stack.
#include "diagnostics/profile_library.hpp"

int call_from_library(void (*work)()) {
  work();
  return __LINE__ - 1;
}
