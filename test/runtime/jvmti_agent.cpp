// A JVMTI agent that gives the same seeded operations to the JVM's raw monitors and to ours, and
// ends the process with a failure at the first difference.
//
// Left out, because HotSpot's behaviour is undefined or a race: destroyed ids, destroying a monitor
// that has waiters, waiting or notifying during start-up, and an interrupt together with a notify.
#include <jvmti.h>

#include <array>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <mutex>
#include <random>
#include <set>
#include <thread>

#include <objmon/raw_monitor.hpp>

#include "support/child.hpp"

namespace {

using objmon::raw_error;
using support::expect;

/// Monitors are known by number. The last is never created.
constexpr std::size_t monitors = 4;
enum class operation { create, destroy, enter, exit, wait, notify, notify_all };

jvmtiEnv* jvmti = nullptr;
std::array<jrawMonitorID, monitors> their_ids{};
objmon::raw_monitors table;
std::array<objmon::raw_monitor_id, monitors> our_ids{};

struct call {
  operation what;
  std::size_t monitor;
  jlong millis = 1;
  const char* name = "monitor";
};

int theirs(const call& made) {
  jrawMonitorID& id = their_ids.at(made.monitor);
  switch (made.what) {
    case operation::create:
      return jvmti->CreateRawMonitor(made.name, &id);
    case operation::destroy:
      return jvmti->DestroyRawMonitor(id);
    case operation::enter:
      return jvmti->RawMonitorEnter(id);
    case operation::exit:
      return jvmti->RawMonitorExit(id);
    case operation::wait:
      return jvmti->RawMonitorWait(id, made.millis);
    case operation::notify:
      return jvmti->RawMonitorNotify(id);
    case operation::notify_all:
      return jvmti->RawMonitorNotifyAll(id);
  }
  std::abort();
}

raw_error ours(const call& made) {
  objmon::raw_monitor_id& id = our_ids.at(made.monitor);
  switch (made.what) {
    case operation::create:
      return table.create(made.name, id);
    case operation::destroy:
      return table.destroy(id);
    case operation::enter:
      return table.enter(id);
    case operation::exit:
      return table.exit(id);
    case operation::wait:
      return table.wait(id, made.millis);
    case operation::notify:
      return table.notify(id);
    case operation::notify_all:
      return table.notify_all(id);
  }
  std::abort();
}

/// Gives its seeded script to whichever thread has the turn.
class script {
 public:
  static constexpr int nobody = -1;

  explicit script(unsigned seed) : random_{seed} {}

  /// Before start-up there is one thread, and it only records its enters.
  void start_up() {
    for (int count = 0; count < 300; ++count) {
      step(0, pick_from(operation::exit), [] {});
    }
    // Whatever the seed, something is left to hand over.
    step(0, {operation::create, 0}, [] {});
    step(0, {operation::enter, 0}, [] {});
  }

  /// Returns the thread that has the next turn.
  int step_live(int thread, const std::function<void()>& interrupt_both) {
    step(thread, pick_from(operation::notify_all), interrupt_both);
    return static_cast<int>(random_() % 2);
  }

  void release_all(int thread) {
    for (std::size_t monitor = 0; monitor < monitors; ++monitor) {
      while (compare(thread, {operation::exit, monitor}) == 0) {
      }
    }
  }

  [[nodiscard]] const std::set<int>& codes_seen() const { return codes_; }
  [[nodiscard]] int calls() const { return calls_; }

 private:
  call pick_from(operation last) {
    const auto choices = static_cast<unsigned>(last) + 1;
    const auto drawn = static_cast<unsigned>(random_() % (choices + 1));
    return {drawn == choices ? operation::enter : static_cast<operation>(drawn),
            random_() % monitors};
  }

  void step(int thread, call next, const std::function<void()>& interrupt_both) {
    const bool exists = their_ids.at(next.monitor) != nullptr;
    const hold& now = holds_.at(next.monitor);
    if (next.what == operation::create && (exists || next.monitor == monitors - 1)) {
      next.name = nullptr;
    }
    if (next.what == operation::enter && now.levels > 0 && now.owner != thread) {
      return;  // It would block for ever.
    }
    if (next.what == operation::wait && random_() % 4 != 0) {
      interrupt_both();
      next.millis = static_cast<jlong>(random_() % 3) - 1;
    }
    compare(thread, next);
  }

  int compare(int thread, const call& made) {
    const int expected = theirs(made);
    const int actual = static_cast<int>(ours(made));
    ++calls_;
    if (actual != expected) {
      std::fprintf(stderr, "call %d, operation %d on monitor %zu: the JVM gives %d, objmon %d\n",
                   calls_, static_cast<int>(made.what), made.monitor, expected, actual);
      std::_Exit(EXIT_FAILURE);
    }
    codes_.insert(expected);
    if (expected == 0) {
      track(thread, made);
    }
    return expected;
  }

  void track(int thread, const call& made) {
    hold& now = holds_.at(made.monitor);
    if (made.what == operation::enter) {
      now = {thread, now.levels + 1};
    } else if (made.what == operation::exit) {
      --now.levels;
    } else if (made.what == operation::destroy) {
      now = {};
      their_ids.at(made.monitor) = nullptr;
    }
  }

  struct hold {
    int owner = nobody;
    int levels = 0;
  };

  std::minstd_rand random_;
  std::array<hold, monitors> holds_{};
  std::set<int> codes_;
  int calls_ = 0;
};

script* running_script = nullptr;

/// Two threads take turns at the script.
class relay {
 public:
  void run(int thread) {
    jthread self = nullptr;
    expect(jvmti->GetCurrentThread(&self) == JVMTI_ERROR_NONE);
    const auto interrupt_both = [self] {
      expect(jvmti->InterruptThread(self) == JVMTI_ERROR_NONE);
      objmon::this_context().interrupt();
    };
    std::unique_lock hold{guard_};
    for (;;) {
      changed_.wait(hold, [&] { return turn_ == thread || steps_left_ == 0; });
      if (steps_left_ == 0) {
        break;
      }
      --steps_left_;
      turn_ = running_script->step_live(thread, interrupt_both);
      changed_.notify_all();
      jint state = 0;
      expect(jvmti->GetThreadState(self, &state) == JVMTI_ERROR_NONE);
      expect(((state & JVMTI_THREAD_STATE_INTERRUPTED) != 0) ==
             objmon::this_context().is_interrupted());
    }
    running_script->release_all(thread);
  }

 private:
  std::mutex guard_;
  std::condition_variable changed_;
  int turn_ = 0;
  int steps_left_ = 5000;
};

void JNICALL on_start_up(jvmtiEnv* /*jvmti*/, JNIEnv* jni, jthread /*main*/) {
  table.go_live();
  JavaVM* vm = nullptr;
  expect(jni->GetJavaVM(&vm) == JNI_OK);
  relay both;
  std::thread other{[&] {
    void* own_jni = nullptr;
    expect(vm->AttachCurrentThread(&own_jni, nullptr) == JNI_OK);
    both.run(1);
    vm->DetachCurrentThread();
  }};
  both.run(0);
  other.join();
  expect(running_script->codes_seen() == std::set{0, 50, 51, 52, 100});
  std::printf("%d calls gave the same codes\n", running_script->calls());
  std::fflush(stdout);
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace

/// The option is the seed.
// NOLINTNEXTLINE(readability-identifier-naming,readability-non-const-parameter): JVMTI's signature
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM* vm, char* options, void* /*reserved*/) {
  expect(vm->GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_1_2) == JNI_OK);
  jvmtiCapabilities needed{};
  needed.can_signal_thread = 1;
  expect(jvmti->AddCapabilities(&needed) == JVMTI_ERROR_NONE);
  jvmtiEventCallbacks callbacks{};
  callbacks.VMInit = &on_start_up;
  expect(jvmti->SetEventCallbacks(&callbacks, sizeof callbacks) == JVMTI_ERROR_NONE);
  expect(jvmti->SetEventNotificationMode(JVMTI_ENABLE, JVMTI_EVENT_VM_INIT, nullptr) ==
         JVMTI_ERROR_NONE);

  static script seeded{static_cast<unsigned>(std::strtoul(options, nullptr, 10))};
  running_script = &seeded;
  seeded.start_up();
  return JNI_OK;
}
