// The executable's side of rows/shared_object.cpp.
#include "rows/shared_object.hpp"

namespace bench {
namespace {

const add_row added{shared_object_row()};

}  // namespace
}  // namespace bench
