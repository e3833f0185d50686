#include "contestants/monitor.hpp"

namespace bench {
namespace {

const at_start enter{[] { enter_monitor<objmon::object_monitor>("objmon", role::subject); }};

}  // namespace
}  // namespace bench
