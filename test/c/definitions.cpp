// The one C++ file of the tests in C.
#include <objmon/c_definitions.hpp>

#if defined(OBJMON_STD_ATOMIC) && defined(BOOST_CONFIG_HPP)
#error "OBJMON_STD_ATOMIC has let a header of Boost's in"
#endif
