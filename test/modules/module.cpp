// Built as a plug-in, as a DLL, and as part of an executable.
#include "modules/module.hpp"

#include <objmon/objmon.hpp>

#ifdef _WIN32
#define EXPORTED __declspec(dllexport)
#else
#define EXPORTED [[gnu::visibility("default")]]
#endif

/// Named, so that it is the same class in every module.
struct shared_class;

namespace {

using eager_monitor = objmon::basic_object_monitor<objmon::bias::eager<shared_class, 4, 4>>;

template <class Monitor = objmon::object_monitor>
Monitor& in(monitor_bytes& bytes) {
  return reinterpret_cast<Monitor&>(bytes);
}

int* failures = nullptr;

void count_failures(int* counter) {
  failures = counter;
  const objmon::failure_handler count = [](const objmon::failure&) { ++*failures; };
  objmon::set_failure_handler(counter != nullptr ? count : nullptr);
}

bool take_name() {
  const objmon::context_handle self = objmon::this_context();
  return self.name().empty() && self.set_name("named");
}

bool use_eager(monitor_bytes& bytes) {
  auto& monitor = in<eager_monitor>(bytes);
  monitor.lock();
  monitor.unlock();
  return monitor.state() == objmon::lock_state::biased;
}

std::uint32_t visitors(monitor_bytes& bytes) {
  const objmon::queue_lengths queued = in(bytes).queued();
  return queued.entrants + queued.waiters;
}

constexpr module_api api{
    .lock = [](monitor_bytes& bytes) { in(bytes).lock(); },
    .try_lock = [](monitor_bytes& bytes) { return in(bytes).try_lock(); },
    .unlock = [](monitor_bytes& bytes) { in(bytes).unlock(); },
    .is_held = [](monitor_bytes& bytes) { return in(bytes).held_by_caller(); },
    .wait = [](monitor_bytes& bytes) { in(bytes).wait(); },
    .notify = [](monitor_bytes& bytes) { in(bytes).notify_one(); },
    .visitors = visitors,
    .context_id = [] { return objmon::this_context().id(); },
    .take_name = take_name,
    .count_failures = count_failures,
    .use_eager = use_eager,
    .can_bias = [] { return objmon::detail::heavy_fence_works(); },
};

}  // namespace

extern "C" EXPORTED const module_api* test_module() {
  return &api;
}
