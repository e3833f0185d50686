// Shared mode and conditional sections. The data is a plain variable, so a reader that overlaps a
// writer, or is not ordered with it, is a data race.
#include <array>
#include <mutex>
#include <shared_mutex>

#include <objmon/safepoint.hpp>

#include "model/harness/scenario.hpp"

namespace model {
namespace {

namespace detail = objmon::detail;

// Readers arm only where the policy allows bias. No monitor here is used enough to earn one.
using shared_lock = sleeper<objmon::sharing::allowed, objmon::bias::earned<64>>;
using strict_shared_lock = sleeper<objmon::sharing::allowed, objmon::queue::fifo>;

/// How a thread's next read is recorded.
enum class path : std::uint8_t { through_monitor, counted, fenced, armed };

detail::lock_word& word_of(const auto& monitor) {
  return const_cast<detail::lock_word&>(detail::monitor_access::word(monitor));
}

/// During set-up, gives a thread at once what it would earn by many reads.
void prepare(int thread, auto& monitor, path way) {
  engine::act_as(thread);
  detail::reader_table& own = detail::own_reader_table();
  if (way == path::through_monitor) {
    return;
  }
  monitor.lock_upgrade();
  monitor.unlock_upgrade();
  if (way != path::counted) {
    detail::take_seat(own);
    const std::shared_lock hold{monitor};
  }
  if (way == path::armed && detail::heavy_fence_works()) {
    own.slot_for(&word_of(monitor)).arm();
  }
}

void read(const plain& data) {
  const int before = data.get();
  interleave();
  expect(data.get() == before, "nobody writes while another thread reads");
}

void read_under(auto& monitor, const plain& data) {
  const std::shared_lock hold{monitor};
  read(data);
}

/// The last thread writes, and the others read.
template <path Way, int Threads, int Reads, int Writes = 1>
struct read_against_write : scenario {
  static constexpr int threads = Threads;
  shared_lock monitor;
  counter data;

  read_against_write() {
    for (int reader = 0; reader < Threads - 1; ++reader) {
      prepare(reader, monitor, Way);
    }
  }

  void run(int thread) {
    const bool writes = thread == Threads - 1;
    for (int round = 0; round < (writes ? Writes : Reads); ++round) {
      if (writes) {
        increment_under(monitor, data);
      } else {
        read_under(monitor, data);
      }
    }
  }

  void check() { expect(!monitor.in_use(), "every hold is released"); }
};

enum class opener : std::uint8_t { downgrade, upgrader, last_of_streak };

/// Thread 0 writes, and then opens the word for a reader that never takes the monitor.
template <opener By>
struct opening_publishes : scenario {
  static constexpr int threads = 2;
  strict_shared_lock monitor;  // Its fast unlock leaves the readers' word alone.
  counter data;

  opening_publishes() { prepare(1, monitor, choose(2) == 0 ? path::fenced : path::counted); }

  void run(int thread) {
    if (thread == 1) {
      read_under(monitor, data);
      return;
    }
    monitor.lock();
    if (By == opener::last_of_streak) {
      detail::reader_word& readers = detail::readers_of(word_of(monitor));
      readers.store(readers.load().with_streak(detail::reader_value::max_streak));
    }
    data.increment();
    if (By == opener::downgrade) {
      monitor.unlock_and_lock_upgrade();
      monitor.unlock_upgrade();
      return;
    }
    monitor.unlock();
    if (By == opener::upgrader) {
      monitor.lock_upgrade();
      monitor.unlock_upgrade();
    } else {
      read_under(monitor, data);
    }
  }
};

/// A reader makes its table and takes its seat while a writer is closing the word.
struct late_seat : scenario {
  static constexpr int threads = 2;
  shared_lock monitor;
  counter data;

  late_seat() { prepare(1, monitor, path::counted); }

  void run(int thread) {
    if (thread == 0) {
      detail::take_seat(detail::own_reader_table());
      read_under(monitor, data);
    } else {
      increment_under(monitor, data);
    }
  }
};

/// The reader's second level must not wait for the writer, which waits for its first.
template <path Way>
struct read_again : read_against_write<Way, 2, 1> {
  void run(int thread) {
    if (thread == 0) {
      const std::shared_lock outer{this->monitor};
      read_under(this->monitor, this->data);
      read(this->data);
    } else {
      increment_under(this->monitor, this->data);
    }
  }
};

/// The reader's one slot moves on to another monitor, or is busy with it.
template <bool Nested>
struct two_monitors : read_against_write<path::fenced, 2, 1> {
  shared_lock other;

  two_monitors() {
    engine::act_as(0);
    other.lock_upgrade();
    other.unlock_upgrade();
  }

  void run(int thread) {
    std::shared_lock hold{other, std::defer_lock};
    if (thread == 0 && Nested) {
      hold.lock();
    }
    read_against_write::run(thread);
    if (thread == 0 && !Nested) {
      hold.lock();
    }
  }
};

/// A writer that gives up leaves the word half closed, and then tries again for good.
template <path Way>
struct writer_gives_up : read_against_write<Way, 2, 2> {
  void run(int thread) {
    if (thread == 1 &&
        (choose(2) == 0 ? this->monitor.try_lock() : this->monitor.try_lock_for(short_time))) {
      this->data.increment();
      this->monitor.unlock();
    }
    read_against_write<Way, 2, 2>::run(thread);
  }
};

/// Nothing changes between an upgrader's read and its write, or a writer's downgrade and its read.
struct upgrade_and_downgrade : read_against_write<path::fenced, 3, 1> {
  void run(int thread) {
    if (thread != 1) {
      read_against_write::run(thread);
      return;
    }
    monitor.lock_upgrade();
    const int seen = data.get();
    monitor.unlock_upgrade_and_lock();
    expect(data.get() == seen, "no writer comes before an upgrade");
    data.increment();
    monitor.unlock_and_lock_shared();
    read(data);
    expect(data.get() == seen + 1, "no writer comes in at a downgrade");
    monitor.unlock_shared();
  }
};

/// With no bias to count a streak for, the writer takes its fast path.
struct read_against_fast_write : scenario {
  static constexpr int threads = 2;
  strict_shared_lock monitor;
  counter data;

  void run(int thread) {
    if (thread == 0) {
      read_under(monitor, data);
    } else {
      increment_under(monitor, data);
    }
  }
};

/// The upgrader keeps the monitor until the reader, which may have queued behind it, has been in.
/// A strict queue has no timer that would wake the reader anyway.
struct reader_behind_upgrader : scenario {
  static constexpr int threads = 2;
  strict_shared_lock monitor;
  counter data;
  event has_read;

  reader_behind_upgrader() { lock_as(1, monitor); }

  void run(int thread) {
    if (thread == 0) {
      read_under(monitor, data);
      has_read.set();
    } else {
      data.increment();
      monitor.unlock_and_lock_upgrade();
      has_read.await();
      monitor.unlock_upgrade();
    }
  }
};

/// The writer frees the monitor, while the reader may still be returning from its unlock.
template <path Way>
struct free_after_read : scenario {
  static constexpr int threads = 2;
  freeable<shared_lock> monitor;

  free_after_read() {
    prepare(0, *monitor, Way);
    monitor->lock_shared();
  }

  void run(int thread) {
    if (thread == 0) {
      monitor->unlock_shared();
    } else {
      monitor->lock();
      monitor->unlock();
      monitor.free();
    }
  }
};

struct disable_against_read : read_against_write<path::armed, 2, 2> {
  void run(int thread) {
    if (thread == 1) {
      objmon::disable_bias();
    }
    read_against_write::run(thread);
  }
};

/// Whoever comes second waits in its own mode, and the other notifies.
template <path Way>
struct reader_waits : read_against_write<Way, 2, 1> {
  void run(int thread) {
    if (thread == 0) {
      const std::shared_lock hold{this->monitor};
      this->monitor.wait([this] { return this->data.get() == 1; });
    } else {
      const std::lock_guard hold{this->monitor};
      this->data.increment();
      this->monitor.notify_one();
    }
  }
};

/// A collector that copies what is not in use must not miss a reader at any point of its wait.
struct reader_stays_in_use : scenario {
  static constexpr int threads = 2;
  shared_lock monitor;
  bool is_leaving = false;  ///< The model does not see it, so it orders nothing.

  reader_stays_in_use() {
    engine::act_as(1);
    monitor.lock_shared();
  }

  void run(int thread) {
    if (thread == 0) {
      expect(monitor.in_use() || is_leaving, "a monitor is in use all through a reader's wait");
      return;
    }
    monitor.wait_for(short_time);
    is_leaving = true;
    monitor.unlock_shared();
  }
};

/// A reader notifies, and is still inside when the writer wakes.
struct writer_waits : read_against_write<path::through_monitor, 2, 1> {
  objmon::condition changed;

  void run(int thread) {
    if (thread == 1) {
      std::unique_lock hold{monitor};
      changed.wait(hold);
      data.increment();
    } else {
      await_sleep(1);
      const std::shared_lock hold{monitor};
      changed.notify_one();
      read(data);
    }
  }
};

/// The collector is the reader, and then needs the monitor that a stopped mutator was draining.
struct stopped_writer : read_against_write<path::through_monitor, 2, 1> {
  stopped_writer() { monitor.lock_shared(); }

  void run(int thread) {
    if (thread == 0) {
      const objmon::stop_the_world stop;
      read(data);
      monitor.unlock_shared();
      increment_under(monitor, data);
    } else {
      const objmon::mutator_scope scope;
      increment_under(monitor, data);
    }
  }
};

/// Each thread awaits its own turn, and nobody notifies. The last needs no predicate.
template <class Monitor, int Threads>
struct turns : scenario {
  static constexpr int threads = Threads;
  Monitor monitor;
  counter turn;

  void run(int thread) {
    if (thread == 0) {
      monitor.lock();
    } else {
      monitor.lock_when([&] { return turn.get() == thread; });
    }
    turn.increment();
    monitor.unlock();
  }
};

/// One item for two awaiters. The first may time out, and leaves the item if it gets it.
struct chosen_against_timeout : scenario {
  static constexpr int threads = 3;
  thin_monitor monitor;
  plain items;

  void run(int thread) {
    const auto has_item = [this] { return items.get() != 0; };
    if (thread == 0) {
      (void)monitor.lock_when_for(short_time, has_item);
    } else if (thread == 1) {
      monitor.lock_when(has_item);
    } else {
      monitor.lock();
      items.set(1);
    }
    monitor.unlock();
  }
};

/// The first awaiter may be chosen for a value that is gone before it runs, and waits again.
struct chosen_in_vain : scenario {
  static constexpr int threads = 3;
  thin_monitor monitor;
  plain stage;

  void run(int thread) {
    if (thread == 2) {
      await_sleep(0);
      await_sleep(1);
      monitor.lock();
      stage.set(1);
      monitor.unlock();
      monitor.lock();
      stage.set(2);
    } else if (thread == 1) {
      monitor.lock_when([this] { return stage.get() == 2; });
      stage.set(1);
    } else {
      monitor.lock_when([this] { return stage.get() == 1; });
    }
    monitor.unlock();
  }
};

using enum path;

const std::array added{
    add<read_against_write<through_monitor, 2, 2, 2>>("shared/through the monitor"),
    add<read_against_write<through_monitor, 3, 1>>("shared/through the monitor, two readers"),
    add<read_against_fast_write>("shared/fast path of a writer"),
    add<read_against_write<counted, 3, 1>>("shared/counted"),
    add<read_against_write<fenced, 2, 2, 2>>("shared/fenced", heavy_or_absent),
    add<read_against_write<armed, 2, 2, 2>>("shared/armed", heavy_or_refused),
    add<read_against_write<armed, 3, 1>>("shared/armed, two readers"),
    add<opening_publishes<opener::downgrade>>("shared/opened by a downgrade"),
    add<opening_publishes<opener::upgrader>>("shared/opened by an upgrader"),
    add<opening_publishes<opener::last_of_streak>>("shared/opened by a streak"),
    add<late_seat>("shared/late seat"),
    add<read_again<through_monitor>>("shared/read again, counted"),
    add<read_again<armed>>("shared/read again, in a slot"),
    add<two_monitors<false>>("shared/slot moves on"),
    add<two_monitors<true>>("shared/slot is busy"),
    add<writer_gives_up<through_monitor>>("shared/writer gives up, counted"),
    add<writer_gives_up<armed>>("shared/writer gives up, in a slot"),
    add<upgrade_and_downgrade>("shared/upgrade and downgrade"),
    add<reader_behind_upgrader>("shared/reader behind an upgrader"),
    add<free_after_read<through_monitor>>("shared/free after a counted read"),
    add<free_after_read<armed>>("shared/free after a read in a slot"),
    add<disable_against_read>("shared/disable_bias"),
    add<reader_waits<fenced>>("shared/reader waits"),
    add<reader_stays_in_use>("shared/reader stays in use"),
    add<writer_waits>("shared/writer waits"),
    add<stopped_writer>("shared/stopped writer"),
    add<turns<thin_monitor, 3>>("shared/await, turns", heavy_or_absent),
    add<turns<fifo_monitor, 3>>("shared/await, turns, fifo"),
    add<turns<biased_monitor, 2>>("shared/await, turns, biased"),
    add<chosen_against_timeout>("shared/await against a timeout"),
    add<chosen_in_vain>("shared/await, chosen in vain"),
};

}  // namespace
}  // namespace model
