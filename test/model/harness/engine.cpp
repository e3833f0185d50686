#include "model/harness/engine.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <memory>
#include <span>
#include <string_view>

#include <objmon/platform/time.hpp>

#include "model/harness/explore.hpp"
#include "model/harness/scheduler.hpp"

namespace model {
namespace engine {

struct cell {
  explicit cell(std::uint64_t initial) : value{initial} {}

  rl::atomic<std::uint64_t> value;
  /// Written by construction and destruction, and read by every access.
  rl::var<int> lifetime{-1};
  bool destroyed = false;
  std::size_t place = sharing::elsewhere;
  unsigned users = 0;  ///< A bit for each thread.
  bool written = false;
};

struct variable {
  explicit variable(int initial) : value{initial} {}

  rl::var<int> value;
};

}  // namespace engine

namespace {

using engine::cell;
using engine::order;

/// Storage that a failed execution can abandon: its objects point into a Relacy that is gone.
template <class T, std::size_t Capacity>
class pool {
 public:
  template <class Value>
  T& make(Value value) {
    expect(size_ < Capacity, "livelock, or a model too large for the engine");
    return *std::construct_at(items() + size_++, value);
  }

  void destroy_all() { std::destroy_n(items(), size_); }
  void abandon() { size_ = 0; }

 private:
  T* items() { return reinterpret_cast<T*>(bytes_.data()); }

  alignas(T) std::array<std::byte, Capacity * sizeof(T)> bytes_{};
  std::size_t size_ = 0;
};

struct local {
  const void* key = nullptr;
  void* value = nullptr;
};

/// What starts afresh with each execution.
struct execution {
  bool threads_running = false;
  int acting_thread = 0;
  unsigned accesses = 0;
  std::int64_t clock = objmon::second;
  std::size_t bytes_allocated = 0;
  std::array<local, 32> locals{};
  std::array<cell*, max_threads> exit_flags{};
  std::array<cell*, max_threads> sleeping_on{};
  std::array<cell*, 4> static_cells{};
  std::size_t static_cells_used = 0;
  rl::sync_var<max_threads> before_light_fences;
  rl::sync_var<max_threads> before_heavy_fences;
};

const description* current_model = nullptr;
weakening weaken;
bool reached_weakening = false;
execution* run = nullptr;
pool<cell, 1024> cells;
pool<engine::variable, 64> variables;
alignas(64) std::array<std::byte, sharing::places * sizeof(cell*)> arena;

rl::debug_info info(site where) {
  return {"", where.file_name(), where.line()};
}

bool is_weakened(std::string_view what, site where) {
  const bool hit = where.line() >= weaken.first_line && where.line() <= weaken.last_line &&
                   what == weaken.from &&
                   std::string_view{where.file_name()}.ends_with(weaken.file);
  reached_weakening = reached_weakening || hit;
  return hit;
}

rl::memory_order translate(order how, site where) {
  constexpr std::array<std::string_view, 4> names{"relaxed", "acquire", "release", "acq_rel"};
  constexpr std::array orders{rl::mo_relaxed, rl::mo_acquire, rl::mo_release, rl::mo_acq_rel};
  auto index = static_cast<std::size_t>(how);
  if (is_weakened(names[index], where)) {
    index = static_cast<std::size_t>(std::ranges::find(names, weaken.to) - names.begin());
  }
  return orders.at(index);
}

void switch_threads(switch_kind kind) {
  if (run->threads_running) {
    search.next_switch = kind;
    rl::ctx().sched();
  }
}

enum class effect : std::uint8_t { reads, writes };

/// Takes the access's scheduling point, and keeps Relacy from adding its own.
class access {
 public:
  access(cell& word, effect kind, site where) {
    expect(++run->accesses < most_steps, "livelock", where);
    if (search.atomics.is_shared(word.place)) {
      engine::allow_preemption();
    }
    expect(!word.destroyed, "access to freed memory", where);
    (void)word.lifetime(info(where)).load();
    if (run->threads_running) {
      word.users |= 1U << rl::thread_index();
      word.written = word.written || kind == effect::writes;
      if (word.written && (word.users & (word.users - 1)) != 0) {
        search.atomics.note_shared(word.place);
      }
    }
    rl::ctx().disable_preemption();
  }
  access(const access&) = delete;
  access& operator=(const access&) = delete;
  ~access() { rl::ctx().enable_preemption(); }
};

/// Relacy lets a thread's store continue its own release sequence. Since C++20 it does not.
void end_release_sequence(cell& word, rl::memory_order store_order) {
  auto& stores = static_cast<rl::atomic_data_impl<max_threads>&>(*word.value.impl_);
  auto& thread = static_cast<rl::thread_info<max_threads>&>(*rl::ctx().threadx_);
  const bool releases = store_order == rl::mo_release;
  std::ranges::copy(releases ? thread.acq_rel_order_ : thread.release_fence_order_,
                    stores.history_[word.value.last_index_].acq_rel_order_);
}

void wake(int thread, site where) {
  run->sleeping_on.at(static_cast<std::size_t>(thread)) = nullptr;
  rl::ctx().unpark_thread(thread, false, info(where));
}

/// The one Relacy test, which runs whichever model is current.
struct suite : rl::test_suite<suite, max_threads> {
  execution fresh;
  void* state = nullptr;

  void before() {
    run = &fresh;
    cells.abandon();
    variables.abandon();
    for (cell*& flag : run->exit_flags) {
      flag = &engine::make_cell(&flag, 0);
    }
    for (cell*& spare : run->static_cells) {
      spare = &engine::make_cell(&spare, 0);
    }
    state = current_model->set_up();
    run->threads_running = true;
  }

  void thread(unsigned index) const {
    const int self = static_cast<int>(index);
    if (self < current_model->threads) {
      current_model->run(state, self);
      engine::store(engine::exit_flag(self), 1, order::release, site::current());
    }
  }

  void after() const {
    run->threads_running = false;
    current_model->check(state);
    cells.destroy_all();
    variables.destroy_all();
  }
};

/// Runs the executions that `search.decisions` has been set up for.
bool simulate(rl::ostringstream& output, bool with_history) {
  rl::test_params params;
  params.output_stream = &output;
  params.progress_stream = &output;
  params.collect_history = with_history;
  params.execution_depth_limit = most_steps;
  return rl::run_test<suite, scheduler>(params, output, false) == rl::test_result_success;
}

bool simulate() {
  rl::ostringstream ignored;
  return simulate(ignored, false);
}

void print_failure(bool with_history) {
  rl::ostringstream output;
  search.decisions.start_replay();
  simulate(output, true);
  rl::istringstream lines{output.str()};
  // Relacy goes on to list each thread's steps again.
  for (rl::string line; std::getline(lines, line) && line != "thread 0:";) {
    const bool is_lifetime_check = line.find("> load, value=-1,") != rl::string::npos;
    if (!is_lifetime_check) {
      std::cout << line << '\n';
    }
    if (!with_history) {
      break;
    }
  }
}

/// Raises the bound on deviations for as long as the search looks affordable.
void search_exhaustively(std::uint64_t budget, search_result& result) {
  std::uint64_t previous = 0;
  while (result.passed && !result.complete) {
    const std::uint64_t before = search.executions;
    search.restarts_on_news = true;
    search.decisions.start_exhaustive(result.bound + 1, 2 * budget);
    result.passed = simulate();
    if (!search.restarts_on_news) {
      continue;  // It met a newly shared atomic, and so had skipped some preemptions.
    }
    if (!search.decisions.exhausted()) {
      return;
    }
    ++result.bound;
    result.complete = !search.decisions.met_bound();
    const std::uint64_t count = search.executions - before;
    // Each further deviation multiplies the count by about half as much as the last did.
    if (previous != 0 && count * count / previous / 2 > budget) {
      return;
    }
    previous = count;
  }
}

}  // namespace

search_result explore(const description& entry, const search_options& options) {
  current_model = &entry;
  weaken = options.weaken;
  reached_weakening = false;
  search.threads = entry.threads;
  search.executions = 0;
  search.restarts_on_news = false;
  search.atomics.forget();

  search_result result;
  search.decisions.start_random(options.seed, options.random_executions);
  result.passed = simulate();
  if (options.exhaustive_executions != 0) {
    search_exhaustively(options.exhaustive_executions, result);
  }
  result.executions = search.executions;
  result.reached_weakening = reached_weakening;
  if (!result.passed) {
    print_failure(options.print_history);
  }
  return result;
}

void fail(const char* why, site where) {
  rl::ctx().fail_test(why, rl::test_result_user_assert_failed, info(where));
  std::abort();
}

int choose(int count) {
  return static_cast<int>(search.decisions.answer(static_cast<unsigned>(count), question::free));
}

void interleave() {
  switch_threads(switch_kind::free);
}

namespace engine {

cell& make_cell(void* address, std::uint64_t value) {
  const rl::preemption_disabler at_once{rl::ctx()};
  cell& made = cells.make(value);
  const std::uintptr_t offset =
      reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(arena.data());
  made.place = std::min<std::size_t>(offset / sizeof(cell*), sharing::elsewhere);
  return made;
}

cell& static_cell(const void* address) {
  void*& known = execution_local(address);
  if (known == nullptr) {
    known = run->static_cells.at(run->static_cells_used++);
  }
  return *static_cast<cell*>(known);
}

void destroy(cell& word) {
  word.lifetime(info(site::current())).store(0);
  word.destroyed = true;
}

std::uint64_t load(cell& word, order how, site where) {
  const access scope{word, effect::reads, where};
  return word.value.load(translate(how, where), info(where));
}

void store(cell& word, std::uint64_t value, order how, site where) {
  const access scope{word, effect::writes, where};
  const rl::memory_order applied = translate(how, where);
  word.value.store(value, applied, info(where));
  end_release_sequence(word, applied);
}

std::uint64_t exchange(cell& word, std::uint64_t value, order how, site where) {
  const access scope{word, effect::writes, where};
  return word.value.exchange(value, translate(how, where), info(where));
}

std::uint64_t fetch_add(cell& word, std::uint64_t value, std::uint64_t mask, order how,
                        site where) {
  const access scope{word, effect::writes, where};
  const std::uint64_t sum = (word.value.debug_value() + value) & mask;
  return word.value.exchange(sum, translate(how, where), info(where));
}

bool compare_exchange(cell& word, std::uint64_t& expected, std::uint64_t value, order success,
                      order failure, site where) {
  const access scope{word, effect::writes, where};
  // The outcome is known, which spares Relacy the pairs of orders that it rejects.
  const order how = word.value.debug_value() == expected ? success : failure;
  return word.value.compare_exchange_strong(expected, value, translate(how, where), info(where));
}

variable& make_variable(int value) {
  return variables.make(value);
}

int read(variable& data, site where) {
  return data.value(info(where)).load();
}

void write(variable& data, int value, site where) {
  data.value(info(where)).store(value);
}

void light_fence(site where) {
  if (!is_weakened("fence", where)) {
    run->before_light_fences.release(rl::ctx().threadx_);
    run->before_heavy_fences.acquire(rl::ctx().threadx_);
  }
}

// Relacy's own system-wide fence also orders accesses that other threads have yet to make.
void heavy_fence(site where) {
  if (!is_weakened("fence", where)) {
    full_fence(where);
    run->before_heavy_fences.release(rl::ctx().threadx_);
    run->before_light_fences.acquire(rl::ctx().threadx_);
  }
}

void full_fence(site where) {
  if (!is_weakened("fence", where)) {
    rl::atomic_thread_fence(rl::mo_seq_cst, info(where));
  }
}

void fence(order how, site where) {
  if (!is_weakened("fence", where)) {
    rl::atomic_thread_fence(translate(how, where), info(where));
  }
}

void sleep_while(cell& word, std::uint64_t value, std::int64_t at, site where) {
  if (word.value.debug_value() != value) {
    return;
  }
  expect(run->threads_running, "set-up and the final check must not block", where);
  cell*& sleeping_on = run->sleeping_on.at(rl::thread_index());
  sleeping_on = &word;
  const rl::unpark_reason reason =
      rl::ctx().park_current_thread(at < objmon::forever, false, false, info(where));
  sleeping_on = nullptr;
  // Relacy would otherwise let the sleep refresh the thread's view of memory.
  rl::ctx().threadx_->last_yield_ = 0;
  if (reason == rl::unpark_reason_timeout) {
    run->clock = std::max(run->clock, at);
  }
}

void wake_one(cell& word, site where) {
  const auto sleepers = static_cast<int>(std::ranges::count(run->sleeping_on, &word));
  int skipped = sleepers != 0 ? choose(sleepers) : 0;
  for (int thread = 0; cell * each : run->sleeping_on) {
    if (each == &word && skipped-- == 0) {
      wake(thread, where);
    }
    ++thread;
  }
}

void wake_all(cell& word, site where) {
  for (int thread = 0; cell * each : run->sleeping_on) {
    if (each == &word) {
      wake(thread, where);
    }
    ++thread;
  }
}

void allow_preemption() {
  switch_threads(switch_kind::preemption);
}

void yield() {
  switch_threads(switch_kind::yield);
}

bool deviate() {
  return run->threads_running && search.decisions.answer(2, question::schedule) != 0;
}

std::int64_t now() {
  return run->clock += objmon::microsecond;
}

void advance_clock(std::int64_t length) {
  run->clock += length;
}

void* allocate(std::size_t bytes) {
  expect(bytes <= arena.size() - run->bytes_allocated, "the model's memory is used up");
  void* memory = std::memset(arena.data() + run->bytes_allocated, 0, bytes);
  run->bytes_allocated += (bytes + 63) / 64 * 64;
  return memory;
}

void*& execution_local(const void* key) {
  for (local& each : run->locals) {
    if (each.key == key || each.key == nullptr) {
      each.key = key;
      return each.value;
    }
  }
  fail("too many execution-local objects");
}

fence_support fences() {
  return current_model->fences;
}

int this_thread() {
  return run->threads_running ? static_cast<int>(rl::thread_index()) : run->acting_thread;
}

void act_as(int thread) {
  run->acting_thread = thread;
}

cell& exit_flag(int thread) {
  return *run->exit_flags.at(static_cast<std::size_t>(thread));
}

}  // namespace engine
}  // namespace model
