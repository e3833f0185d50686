// A program that knows nothing of objmon, with faults for --order and --profile to find. The tests
// look for the lines that have a comment.
#include <pthread.h>
#include <unistd.h>

#include <condition_variable>
#include <cstdio>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string_view>

#include "run/thread.hpp"

namespace {

std::mutex accounts;
std::shared_mutex ledger;

void deposit() {
  const std::lock_guard first{accounts};  // deposit 1
  const std::lock_guard second{ledger};   // deposit 2
}

void audit() {
  const std::shared_lock first{ledger};    // audit 1
  const std::lock_guard second{accounts};  // audit 2
}

/// Each of these would be an inversion, but for a try, new locks or re-entry.
void innocent() {
  deposit();
  {
    const std::lock_guard first{ledger};
    const std::unique_lock second{accounts, std::try_to_lock};
  }
  std::mutex pair[2];
  for (const int outer : {0, 1}) {
    const std::lock_guard first{*std::construct_at(&pair[outer])};
    const std::lock_guard second{*std::construct_at(&pair[1 - outer])};
  }
  std::recursive_mutex nesting;
  const std::lock_guard first{nesting};
  const std::lock_guard second{accounts};
  const std::lock_guard again{nesting};
}

void wait_under_another() {
  std::unique_lock first{accounts};
  const std::lock_guard second{ledger};
  std::condition_variable{}.wait_for(first, std::chrono::seconds{0});  // wait
}

void victim() {
  const std::lock_guard held{accounts};  // victim
}

void hog() {
  pthread_mutex_lock(accounts.native_handle());  // hog
  const pthreads::thread other{victim};
  other.await_sleep();
  accounts.unlock();
}

void wrapped_hog() {
  std::unique_lock held{accounts};
  const pthreads::thread other{victim};
  other.await_sleep();
  held.unlock();  // wrapped hog
}

}  // namespace

int main(int /*count*/, char** arguments) {
  const std::string_view fault = arguments[1];
  if (fault == "inversion") {
    deposit();
    audit();
    audit();
  } else if (fault == "wait") {
    wait_under_another();
  } else if (fault == "hog") {
    hog();
    wrapped_hog();
    std::fclose(stderr);
  } else {
    innocent();
  }
  return 7;
}
