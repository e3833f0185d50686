// The functions whose machine code fast_paths.py reads.
#include <objmon/objmon.hpp>

using biasing = objmon::mutex;
using thin = objmon::basic_object_monitor<objmon::bias::none, objmon::recursion::forbidden>;
using strict = objmon::basic_object_monitor<objmon::queue::fifo>;

extern "C" {

// Each access to a lock word shows as one of these names.
extern objmon::object_monitor word_default;
extern biasing word_biasing;
extern thin word_thin;
extern strict word_strict;

void lock_default() {
  word_default.lock();
}

void unlock_default() {
  word_default.unlock();
}

void lock_biasing() {
  word_biasing.lock();
}

void lock_thin() {
  word_thin.lock();
}

void unlock_thin() {
  word_thin.unlock();
}

void unlock_strict() {
  word_strict.unlock();
}

/// Wrong on purpose, to show that the check can fail.
void unlock_misordered(objmon::detail::slot& own, const objmon::detail::lock_word* word) {
  const bool requested = own.wake_requests.load(objmon::arch::acquire) != 0;
  own.clear();
  if (requested) {
    objmon::detail::answer_wake_request(own, word);
  }
}
}
