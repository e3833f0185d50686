#include "hunt/workload.hpp"

#include <algorithm>
#include <sstream>

namespace bench::hunt {
namespace {

// A choice that is listed twice is twice as likely.

void choose_lengths(workload& load, dice& random) {
  load.section_ns = random.among({0, 0, 10, 30, 100, 300, 1000, 3000, 10'000, 50'000});
  load.outside_ns = random.among({0, 0, 0, 30, 100, 300, 1000, 3000, 10'000, 100'000});
  load.skewed_sections = load.section_ns > 0 && random.one_in(4);
  load.skewed_outsides = load.outside_ns > 0 && random.one_in(4);
  if (random.one_in(6)) {
    load.sleep_odds = random.among({1, 20, 1000});
    load.sleep_ns = random.among({20'000, 100'000, 500'000});
  }
  if (random.one_in(5)) {
    load.first_thread_sleep_ns = random.among({50'000, 200'000, 1'000'000});
  } else if (random.one_in(6)) {
    load.first_thread_work_ns = random.among({2000, 20'000, 200'000});
  }
}

void choose_locking(workload& load, dice& random) {
  using enum lock_form;
  using enum lock_choice;
  load.locks = random.among({1, 1, 1, 2, 4, 16, 64, 4096});
  load.locks_by = random.among({lock, lock, lock, try_first, two_at_once});
  if (load.locks_by == two_at_once) {
    load.locks = std::max(load.locks, 2);
  }
  load.chooses = random.among({uniform, mostly_first, mostly_own});
}

void choose_sharing(workload& load, dice& random) {
  using enum lock_form;
  choose_locking(load, random);
  load.locks_by = random.among({lock, lock, lock, try_first});
  load.write_odds = random.among({0, 2, 10, 10, 100, 100, 1000, 100'000});
}

void choose_waiting(workload& load, dice& random) {
  using enum wait_form;
  load.threads = std::max(load.threads, 2);
  load.waits_by = random.among({wait, wait, wait_for, wait_until, stop_token});
  load.timeout_ns = random.among({200'000, 1'000'000, 1'000'000'000});
  load.on_conditions = random.one_in(2);
  load.notifies_all = random.one_in(3);
  // notify_one is right only where any waiter that it may choose can go on.
  switch (load.kind) {
    case pattern::queues:
      load.threads += load.threads % 2;
      load.locks = std::min(random.among({1, 1, 2, 4}), load.threads / 2);
      load.capacity = random.among({1, 4, 64, 1024});
      load.notifies_all |= !load.on_conditions && load.threads > 2 * load.locks;
      break;
    case pattern::futures:
      load.threads += load.threads % 2;
      load.locks = load.threads / 2 * random.among({1, 8, 64});
      break;
    case pattern::timers:
      load.waits_by = random.among({wait_for, wait_until});
      load.timeout_ns = random.among({50'000, 200'000, 1'000'000});
      load.locks = random.among({1, load.threads});
      break;
    default:
      load.notifies_all |= load.threads > 2;
  }
}

void choose_surroundings(workload& load, dice& random) {
  using enum neighbours;
  using enum niceness;
  load.beside = random.among({none, none, none, one, every_core, every_core});
  if (random.one_in(4)) {
    load.nice = random.among({first_thread, other_threads, everybody});
  }
  load.one_core = random.one_in(4);
}

std::string counted(int count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

template <class Enum>
std::string words_for(Enum value, std::initializer_list<std::string> words) {
  return words.begin()[static_cast<int>(value)];
}

std::string pattern_text(const workload& load) {
  const std::string locks = counted(load.locks, "lock");
  const std::string queues = counted(load.locks, "queue") + " of " + std::to_string(load.capacity);
  return counted(load.threads, "thread") +
         words_for(load.kind, {" on " + locks, " pushing and popping on " + queues, " at a barrier",
                               " taking turns", " as clients and servers of futures on " + locks,
                               " in waits that time out on " + locks, " sharing " + locks});
}

std::string locking_text(const workload& load) {
  std::string text;
  if (load.locks > 1) {
    text =
        words_for(load.chooses, {", picked at random", ", mostly the first", ", mostly its own"});
  }
  return text + words_for(load.locks_by,
                          {"", ", by try_lock and then lock", ", two at once by std::scoped_lock"});
}

std::string writes_text(const workload& load) {
  return load.write_odds == 0 ? "; no writes"
                              : "; 1 hold in " + std::to_string(load.write_odds) + " writes";
}

std::string waiting_text(const workload& load) {
  const std::string timeout = duration_text(load.timeout_ns);
  std::string text = words_for(
      load.waits_by, {"; wait", "; wait_for " + timeout, "; wait_until " + timeout + " from now",
                      "; wait with a stop_token"});
  text += load.on_conditions ? " on a condition" : " on the monitor";
  if (load.kind != pattern::timers) {
    text += load.notifies_all ? ", notify_all" : ", notify_one";
  }
  return text;
}

std::string length_text(int nanoseconds, bool skewed, const std::string& where) {
  std::string text = duration_text(nanoseconds) + where;
  if (skewed) {
    text += " (1 in " + std::to_string(long_odds) + " is " +
            duration_text(nanoseconds * long_factor) + ")";
  }
  return text;
}

}  // namespace

workload workload_numbered(std::uint32_t number) {
  using enum pattern;
  dice random{number};
  workload load{.number = number};
  load.kind = random.among({locking, locking, locking, locking, locking, locking, queues, queues,
                            barrier, turns, futures, timers, sharing, sharing, sharing});
  load.threads = random.among({1, 2, 2, 2, 2, 3, 3, 4, 4, 6, 8, 8, 16, 32});
  choose_lengths(load, random);
  if (load.kind == locking) {
    choose_locking(load, random);
  } else if (load.kind == sharing) {
    choose_sharing(load, random);
  } else {
    choose_waiting(load, random);
  }
  choose_surroundings(load, random);
  return load;
}

std::string duration_text(double nanoseconds) {
  std::ostringstream text;
  text.precision(3);
  for (const char* unit : {" ns", " us", " ms"}) {
    if (nanoseconds < 999.5) {
      text << nanoseconds << unit;
      return text.str();
    }
    nanoseconds /= 1000;
  }
  text << nanoseconds << " s";
  return text.str();
}

std::string describe(const workload& load) {
  std::string text = pattern_text(load);
  text += load.waits() ? waiting_text(load) : locking_text(load);
  if (load.kind == pattern::sharing) {
    text += writes_text(load);
  }
  text += "; " + length_text(load.section_ns, load.skewed_sections, " inside");
  text += ", " + length_text(load.outside_ns, load.skewed_outsides, " outside");
  if (load.sleep_odds > 0) {
    text += "; 1 hold in " + std::to_string(load.sleep_odds) + " sleeps " +
            duration_text(load.sleep_ns);
  }
  if (load.first_thread_sleep_ns > 0) {
    text += "; the first thread sleeps " + duration_text(load.first_thread_sleep_ns) + " outside";
  }
  if (load.first_thread_work_ns > 0) {
    text +=
        "; the first thread works " + duration_text(load.first_thread_work_ns) + " more outside";
  }
  text += words_for(load.nice, {"", "; the first thread is nice",
                                "; all threads but the first are nice", "; all threads are nice"});
  text += words_for(load.beside, {"", "; beside a busy thread", "; beside a busy thread per core"});
  return text + (load.one_core ? "; on one core" : "; on all cores");
}

}  // namespace bench::hunt
