// Each thread is a fiber with a clock of its own. Before it does anything that another could see,
// it waits until no thread's clock is earlier, so that events happen in the order of virtual time.
#include "simulator/machine.hpp"

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <deque>
#include <limits>
#include <map>
#include <memory>
#include <queue>
#include <random>
#include <utility>
#include <vector>

#include "harness/require.hpp"
#include "simulator/arena.hpp"
#include "simulator/caches.hpp"

namespace sim {
namespace {

namespace context = boost::context;

constexpr double never = std::numeric_limits<double>::infinity();

// The library keeps its queues on threads' stacks, so those are simulated memory too.
struct arena_stack {
  static constexpr std::size_t size = std::size_t{64} << 10;

  static context::stack_context allocate() {
    context::stack_context stack;
    stack.size = size;
    stack.sp = static_cast<std::byte*>(arena::allocate(size)) + size;
    return stack;
  }

  static void deallocate(context::stack_context& /*stack*/) noexcept {}
};

struct thread {
  double clock = 0;
  double slice_ends = 0;
  double on_core_since = 0;
  double interrupts = 0;    // what it has yet to pay for others' heavy fences
  double overlap = 0;       // how long it has waited for stores, which real work would hide
  std::size_t core = 0;     // or the last that it had
  std::uint64_t alarm = 0;  // its one valid event
  const cache_line* watches = nullptr;
  const void* sleeps_on = nullptr;
  void* pointer = nullptr;
  context::fiber stack;
};

struct event {
  double at;
  std::uint64_t number;
  thread* who;

  bool operator>(const event& other) const {
    return at != other.at ? at > other.at : number > other.number;
  }
};

class machine {
 public:
  explicit machine(const machine_plan& plan)
      : plan_{plan},
        caches_{plan.charges, plan.cores, plan.cores_per_socket},
        running_(plan.cores),
        idle_since_(plan.cores, never),
        random_{plan.seed} {}

  usage run(std::size_t count, const std::function<void(std::size_t)>& body) {
    constexpr double start_spread = 20'000;
    std::vector<thread> threads(count);
    std::size_t finished = 0;
    for (std::size_t index = 0; index < count; ++index) {
      const auto life = [&, index](context::fiber&& loop) {
        loop_ = std::move(loop);
        body(index);
        wait_until(self_->clock);
        leave_core();
        ++finished;
        return std::move(loop_);
      };
      threads[index].stack = context::fiber{std::allocator_arg, arena_stack{}, life};
      threads[index].core = index % plan_.cores;
      make_runnable(threads[index], random() * start_spread);
    }
    while (!events_.empty()) {
      const event next = events_.top();
      events_.pop();
      if (next.number == next.who->alarm) {
        handle(*next.who, next.at);
      }
    }
    bench::require(finished == count, "no thread sleeps for ever");
    return used_;
  }

  void access(const void* address, access_kind kind) {
    const bool writes = kind != access_kind::load;
    if (cache_line* line = caches_.find(address); line != nullptr && !is_sure_hit(*line, writes)) {
      take_turn();
      if (!line->present.serve(self_->core, writes)) {
        miss(*line, kind);
      }
    }
    if (kind == access_kind::update) {
      full_fence();
    } else {
      self_->clock += charges().access;
    }
  }

  void full_fence() {
    self_->overlap = 0;
    self_->clock += charges().atomic;
  }

  void work(double length) {
    constexpr double piece = 10'000;  // so that interrupts and preemption can come between
    const double hidden = std::min(length, self_->overlap);
    self_->overlap -= hidden;
    length -= hidden;
    while (length >= piece) {
      self_->clock += piece;
      length -= piece;
      take_turn();
    }
    self_->clock += length;
  }

  void spin_while_equal(const std::uint32_t& word, std::uint32_t value) {
    const cache_line& line = *caches_.find(&word);
    for (access(&word, access_kind::load); word == value; access(&word, access_kind::load)) {
      take_turn();
      if (word == value && line.present.serve(self_->core, false)) {
        self_->watches = &line;
        wait_until(self_->slice_ends);
        self_->watches = nullptr;
      }
    }
  }

  void yield() {
    self_->clock += charges().yield;
    take_turn();
    give_way();
  }

  void futex_wait(const std::uint32_t& word, std::uint32_t value, double deadline) {
    enter_futex(word);
    access(&word, access_kind::load);
    wait_until(self_->clock);
    if (word != value || deadline <= self_->clock) {
      return;
    }
    count(used_.sleeps, 1);
    self_->sleeps_on = &word;
    sleepers_[&word].push_back(self_);
    leave_core();
    self_->alarm = 0;
    // A later one is no part of the run, and would only hide a lost wake-up.
    if (constexpr double horizon = 1e12; deadline < horizon) {
      schedule(*self_, deadline + charges().timer_slack);
    }
    suspend();
  }

  void futex_wake_one(const std::uint32_t& word) {
    enter_futex(word);
    wait_until(self_->clock);
    if (const std::deque<thread*>& line = sleepers_[&word]; !line.empty()) {
      wake(*line.front(), self_->clock);
      self_->clock += charges().wake;
    }
  }

  void heavy_fence() {
    take_turn();
    double others = 0;
    for (thread* other : running_) {
      if (other != nullptr && other != self_) {
        other->interrupts += charges().interrupt;
        ++others;
      }
    }
    count(used_.heavy_fences, 1);
    count(used_.interrupted, others * charges().interrupt);
    self_->clock += others == 0 ? charges().system_call
                                : charges().heavy_fence + (others - 1) * charges().fence_per_core;
  }

  // The standard fixes the generator's output, but not that of its distributions.
  double random() { return static_cast<double>(random_() >> 11U) * 0x1p-53; }

  [[nodiscard]] thread& self() const { return *self_; }
  [[nodiscard]] const machine_plan& plan() const { return plan_; }
  [[nodiscard]] const costs& charges() const { return plan_.charges; }

 private:
  // The order of events.

  [[nodiscard]] double next_event() const { return events_.empty() ? never : events_.top().at; }

  void schedule(thread& who, double at) {
    who.alarm = ++events_made_;
    events_.push({at, who.alarm, &who});
  }

  void suspend() { loop_ = std::move(loop_).resume(); }

  void handle(thread& who, double at) {
    if (who.sleeps_on != nullptr) {
      wake(who, at);
      return;
    }
    self_ = &who;
    who.clock = at;
    who.stack = std::move(who.stack).resume();
  }

  void wait_until(double at) {
    if (at <= next_event()) {
      self_->clock = at;
      return;
    }
    schedule(*self_, at);
    suspend();
  }

  // Where a thread takes its interrupts, and may be preempted.
  void take_turn() {
    wait_until(self_->clock + std::exchange(self_->interrupts, 0));
    if (self_->clock >= self_->slice_ends) {
      start_slice(*self_, self_->clock);
      give_way();
    }
  }

  double jitter() { return 0.9 + 0.2 * random(); }

  void count(double& total, double amount) const {
    if (self_->clock >= plan_.count_from && self_->clock < plan_.count_until) {
      total += amount;
    }
  }

  void count_cpu(double from, double until) {
    used_.cpu +=
        std::max(0.0, std::min(until, plan_.count_until) - std::max(from, plan_.count_from));
  }

  // Memory.

  // No miss that has yet to be made could take the line before this access.
  [[nodiscard]] bool is_sure_hit(const cache_line& line, bool writes) const {
    return line.queued == 0 && line.present.serve(self_->core, writes) &&
           self_->clock < std::min(self_->slice_ends, next_event() + charges().near_transfer / 4);
  }

  void miss(cache_line& line, access_kind kind) {
    const bool writes = kind != access_kind::load;
    const double began = self_->clock;
    const transfer planned =
        caches_.request(line, self_->core, writes, began, [this] { return random(); });
    wait_until(planned.takes_effect);
    if (writes) {
      alert_watchers(line);
    }
    caches::complete(line, self_->core, writes);
    self_->clock = planned.arrives;
    if (kind == access_kind::store) {
      self_->overlap = planned.arrives - began;
    }
  }

  void alert_watchers(const cache_line& line) {
    for (std::size_t core = 0; core < plan_.cores; ++core) {
      if (thread* other = running_[core]; other != nullptr && other->watches == &line) {
        other->watches = nullptr;
        schedule(*other, self_->clock + random() * charges().pause);
      }
    }
  }

  // The kernel.

  // Calls on one word queue for the lock of its wait queue.
  void enter_futex(const std::uint32_t& word) {
    self_->clock += charges().system_call;
    access(futex_locks_ + arena::line_of(&word) % futex_lock_count * line_size,
           access_kind::update);
  }

  void wake(thread& sleeper, double at) {
    std::erase(sleepers_[std::exchange(sleeper.sleeps_on, nullptr)], &sleeper);
    make_runnable(sleeper, at + charges().wake_latency * jitter());
  }

  // On its last core or the next that is idle. With none, it is first in line for one.
  void make_runnable(thread& who, double at) {
    for (std::size_t step = 0; step < plan_.cores; ++step) {
      if (const std::size_t core = (who.core + step) % plan_.cores; running_[core] == nullptr) {
        dispatch(who, core, at);
        return;
      }
    }
    who.alarm = 0;
    ready_.insert(ready_.begin() + woken_++, &who);
  }

  void start_slice(thread& who, double at) {
    who.slice_ends = at + charges().time_slice * jitter();
  }

  void dispatch(thread& who, std::size_t core, double at) {
    // Going idle and coming back keeps a core busy for part of the gap.
    count_cpu(std::max(at - charges().sleep, idle_since_[core]), at);
    running_[core] = &who;
    who.core = core;
    who.on_core_since = at;
    who.overlap = 0;
    start_slice(who, at);
    schedule(who, at + charges().context_switch);
  }

  void leave_core() {
    count_cpu(self_->on_core_since, self_->clock);
    idle_since_[self_->core] = self_->clock;
    running_[self_->core] = nullptr;
    if (!ready_.empty()) {
      dispatch(*ready_.front(), self_->core, self_->clock);
      ready_.pop_front();
      woken_ -= woken_ != 0 ? 1 : 0;
    }
  }

  void give_way() {
    if (!ready_.empty()) {
      leave_core();
      ready_.push_back(self_);
      suspend();
    }
  }

  static constexpr std::size_t futex_lock_count = 4093;

  machine_plan plan_;
  caches caches_;
  std::priority_queue<event, std::vector<event>, std::greater<>> events_;
  std::uint64_t events_made_ = 0;
  thread* self_ = nullptr;
  context::fiber loop_;
  std::vector<thread*> running_;    // by core
  std::vector<double> idle_since_;  // the same
  std::deque<thread*> ready_;
  std::ptrdiff_t woken_ = 0;  // how many of those, at the front, have been asleep
  std::map<const void*, std::deque<thread*>> sleepers_;
  std::byte* futex_locks_ = static_cast<std::byte*>(arena::allocate(futex_lock_count * line_size));
  std::mt19937_64 random_;
  usage used_;
};

machine* current = nullptr;

}  // namespace

usage simulate(const machine_plan& plan, std::size_t threads,
               const std::function<void(std::size_t)>& body) {
  machine simulated{plan};
  current = &simulated;
  const usage used = simulated.run(threads, body);
  current = nullptr;
  return used;
}

void access(const void* address, access_kind kind) noexcept {
  current->access(address, kind);
}

void full_fence() noexcept {
  current->full_fence();
}

void pause() noexcept {
  current->work(current->charges().pause);
}

void work(double length) noexcept {
  current->work(length);
}

void spin_while_equal(const std::uint32_t& word, std::uint32_t value) noexcept {
  current->spin_while_equal(word, value);
}

double time() noexcept {
  return current->self().clock;
}

double read_clock() noexcept {
  return current->self().clock += current->charges().clock;
}

double random() noexcept {
  return current->random();
}

void yield() noexcept {
  current->yield();
}

void futex_wait(const std::uint32_t& word, std::uint32_t value, double deadline) noexcept {
  current->futex_wait(word, value, deadline);
}

void futex_wake_one(const std::uint32_t& word) noexcept {
  current->futex_wake_one(word);
}

void heavy_fence() noexcept {
  current->heavy_fence();
}

std::size_t core_count() noexcept {
  return current->plan().cores;
}

std::uint32_t current_socket() noexcept {
  return static_cast<std::uint32_t>(current->self().core / current->plan().cores_per_socket);
}

void*& thread_pointer() noexcept {
  return current->self().pointer;
}

}  // namespace sim
