// The standard's mutexes and condition variables, on monitors.
#pragma once

#include <condition_variable>
#include <mutex>
#include <shared_mutex>

#include <objmon/drop_in/condition_variable.hpp>
#include <objmon/drop_in/condition_variable_any.hpp>
#include <objmon/drop_in/mutex.hpp>

/// Types with the signatures and results of their namesakes in `std`, so that one namespace alias
/// ports a program. The namespace also has the standard's own guards with their tags, `cv_status`,
/// `lock`, `try_lock`, `once_flag` and `call_once`.
namespace objmon::drop_in {

// NOLINTBEGIN(misc-unused-using-decls): they are for the user of the alias
using std::adopt_lock;
using std::adopt_lock_t;
using std::call_once;
using std::cv_status;
using std::defer_lock;
using std::defer_lock_t;
using std::lock;
using std::lock_guard;
using std::once_flag;
using std::scoped_lock;
using std::shared_lock;
using std::try_lock;
using std::try_to_lock;
using std::try_to_lock_t;
using std::unique_lock;
// NOLINTEND(misc-unused-using-decls)

}  // namespace objmon::drop_in
