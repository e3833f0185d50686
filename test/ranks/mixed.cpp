// Files with and without the run-time checks in one program.
#include "mixed.hpp"

#include <doctest/doctest.h>

#include <array>
#include <memory>

#include "support/failures.hpp"

namespace mixed {
namespace {

using objmon::failure_cause;

template <template <int> class Lock, operations side::* High, operations side::* Low>
struct kind {
  using high_lock = Lock<2>;
  using low_lock = Lock<1>;

  static const operations& high(const side& file) { return file.*High; }
  static const operations& low(const side& file) { return file.*Low; }
};

using monitors = kind<monitor, &side::high_monitor, &side::low_monitor>;
using foreign_locks = kind<foreign, &side::high_foreign, &side::low_foreign>;

auto ways_to_lock(const operations& (*of)(const side&)) {
  return std::array{of(checked).lock, of(checked).lock_by_wrapper, of(unchecked).lock,
                    of(unchecked).lock_by_wrapper};
}

auto ways_to_unlock(const operations& (*of)(const side&)) {
  return std::array{of(checked).unlock, of(checked).unlock_by_wrapper, of(unchecked).unlock,
                    of(unchecked).unlock_by_wrapper};
}

}  // namespace

TEST_CASE("no layout depends on the checks") {
  CHECK(checked.sizes == unchecked.sizes);
}

TEST_CASE_TEMPLATE("a lock released in any file leaves no trace", Kind, monitors, foreign_locks) {
  const support::failure_log failures;
  typename Kind::high_lock high;
  for (const auto lock : ways_to_lock(Kind::low)) {
    for (const auto unlock : ways_to_unlock(Kind::low)) {
      auto low = std::make_unique<typename Kind::low_lock>();
      lock(low.get());
      unlock(low.get());
      low.reset();
      Kind::high(checked).hold_by_locker(&high);
      CHECK(failures.empty());
    }
  }
}

TEST_CASE_TEMPLATE("re-entry is exempt whichever file locked first", Kind, monitors,
                   foreign_locks) {
  const support::failure_log failures;
  typename Kind::high_lock high;
  typename Kind::low_lock low;
  for (const auto lock : ways_to_lock(Kind::high)) {
    lock(&high);
    Kind::low(checked).lock(&low);
    Kind::high(checked).hold_by_locker(&high);
    Kind::low(checked).unlock(&low);
    Kind::high(unchecked).unlock(&high);
    CHECK(failures.empty());
  }
}

TEST_CASE_TEMPLATE("each file's lockers follow its own setting", Kind, monitors, foreign_locks) {
  support::failure_log failures;
  typename Kind::high_lock high;
  typename Kind::low_lock low;
  Kind::low(checked).lock(&low);
  Kind::low(unchecked).hold_by_locker(&low);  // A re-entry must not strike the hold off.
  Kind::high(unchecked).hold_by_locker(&high);
  CHECK(failures.empty());
  Kind::high(checked).hold_by_locker(&high);
  CHECK(failures.take_only(failure_cause::rank_violation, &high));
  Kind::low(checked).unlock(&low);
}

}  // namespace mixed
