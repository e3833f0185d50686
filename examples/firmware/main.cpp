// A sensor pipeline: an interrupt handler takes samples, one task collects them, and two share the
// work on them through a bounded queue. It checks that every sample was handled once.
#include <cstdint>

#include <objmon/objmon.hpp>

#include "board.hpp"
#include "tasks.hpp"

namespace {

constexpr std::uint32_t samples = 500;

/// Zero ends the stream.
class sample_queue {
 public:
  void put(std::uint32_t sample) {
    objmon::monitor_locker lock{monitor_};
    lock.wait([this] { return added_ - taken_ < capacity; });
    samples_[added_++ % capacity] = sample;
    lock.notify_all();
  }

  std::uint32_t take() {
    objmon::monitor_locker lock{monitor_};
    lock.wait([this] { return added_ != taken_; });
    lock.notify_all();
    return samples_[taken_++ % capacity];
  }

 private:
  static constexpr std::uint32_t capacity = 4;

  objmon::object_monitor monitor_;
  std::uint32_t samples_[capacity]{};
  std::uint32_t added_ = 0;
  std::uint32_t taken_ = 0;
};

constinit sample_queue queue;

// What the handler shares with the collector. It cannot lock, so this is atomic.
constinit objmon::arch::atomic<std::uint32_t> latest_sample{0};
constinit objmon::context_handle collector;

constinit objmon::mutex total_lock;
std::uint32_t total = 0;

void on_sensor_interrupt() {
  if (latest_sample.load(objmon::arch::relaxed) < samples) {
    latest_sample.fetch_add(1, objmon::arch::relaxed);
    // Unlike a notification, this is kept for a task that has yet to start waiting.
    collector.interrupt();
  }
}

void collect() {
  collector = objmon::this_context();
  tasks::on_each_tick(on_sensor_interrupt);
  objmon::object_monitor doorbell;
  objmon::monitor_locker lock{doorbell};
  for (std::uint32_t next = 1; next <= samples; ++next) {
    while (latest_sample.load(objmon::arch::relaxed) < next) {
      lock.wait(objmon::interruptible);
    }
    queue.put(next);
  }
  queue.put(0);
  queue.put(0);
}

void work() {
  while (const std::uint32_t sample = queue.take()) {
    const objmon::mutex_locker lock{total_lock};
    // Slow enough to be preempted between reading the total and writing it.
    const std::uint32_t before = total;
    for (int step = 0; step < 1000; ++step) {
      objmon::arch::cpu::pause();
    }
    total = before + sample;
  }
}

}  // namespace

void firmware_main() {
  tasks::start(3, collect);
  tasks::start(1, work);
  tasks::start(1, work);
  tasks::join_all();

  const bool right = total == samples * (samples + 1) / 2;
  board::print("total of the samples: ");
  board::print(total);
  board::print(right ? ", as it should be\n" : ", which is wrong\n");
  board::exit(right);
}
