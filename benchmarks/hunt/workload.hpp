// A random workload. Its number fixes every parameter, on any machine.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>

namespace bench::hunt {

// SplitMix64. The standard's distributions differ from one library to the next.
class dice {
 public:
  explicit dice(std::uint64_t seed) : state_{seed} {}

  std::uint32_t roll() {
    std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15U;
    mixed = (mixed ^ (mixed >> 30U)) * 0xbf58476d1ce4e5b9U;
    mixed = (mixed ^ (mixed >> 27U)) * 0x94d049bb133111ebU;
    return static_cast<std::uint32_t>(mixed >> 32U);
  }

  int below(int limit) {
    return static_cast<int>((roll() * static_cast<std::uint64_t>(limit)) >> 32U);
  }
  bool one_in(int odds) { return below(odds) == 0; }

  template <class T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[below(static_cast<int>(choices.size()))];
  }

 private:
  std::uint64_t state_;
};

enum class pattern {
  locking,  // each thread locks, computes and unlocks
  queues,   // even threads push and odd threads pop
  barrier,  // the last to arrive wakes the rest
  turns,    // the threads take turns, in a ring
  futures,  // pairs of a client and a server, with a lock for each request
  timers,   // timed waits that nobody notifies
  sharing,  // like locking, but most holds only read
};

enum class lock_form { lock, try_first, two_at_once };
enum class lock_choice { uniform, mostly_first, mostly_own };
enum class wait_form { wait, wait_for, wait_until, stop_token };
enum class neighbours { none, one, every_core };
enum class niceness { nobody, first_thread, other_threads, everybody };

inline constexpr int long_odds = 64;    // where lengths are skewed, one in this many is long
inline constexpr int long_factor = 50;  // by this much
inline constexpr int stray_odds = 10;   // a thread that has a favourite lock picks another
inline constexpr int nice_step = 10;

struct workload {
  std::uint32_t number = 0;
  pattern kind = pattern::locking;
  int threads = 1;
  int locks = 1;

  int section_ns = 0;
  int outside_ns = 0;
  bool skewed_sections = false;
  bool skewed_outsides = false;
  int sleep_odds = 0;  // one hold in this many sleeps; 0 for none
  int sleep_ns = 0;
  int first_thread_sleep_ns = 0;  // between its operations
  int first_thread_work_ns = 0;   // likewise

  lock_form locks_by = lock_form::lock;
  lock_choice chooses = lock_choice::uniform;
  int write_odds = 0;  // where locks are shared, one hold in this many writes; 0 for none

  wait_form waits_by = wait_form::wait;
  int timeout_ns = 0;
  bool on_conditions = false;  // otherwise on the monitor's own wait set
  bool notifies_all = false;
  int capacity = 1;

  neighbours beside = neighbours::none;
  niceness nice = niceness::nobody;
  bool one_core = false;

  bool waits() const { return kind != pattern::locking && kind != pattern::sharing; }

  bool first_thread_differs() const {
    return threads > 1 && (first_thread_sleep_ns > 0 || first_thread_work_ns > 0 ||
                           nice == niceness::first_thread || nice == niceness::other_threads);
  }
};

workload workload_numbered(std::uint32_t number);

// Its parameters in plain words.
std::string describe(const workload& load);

std::string duration_text(double nanoseconds);

}  // namespace bench::hunt
