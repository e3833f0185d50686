// A policy's hooks with its type erased, so that each contract's check is compiled once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <type_traits>

#include <objmon/objmon.hpp>
#include <objmon/stateful/monitor_history.hpp>

namespace conformance {

struct spin_hooks {
  objmon::spin_step (*next)(objmon::spin_state&);
  void (*learn)(objmon::spin_state&, objmon::spin_outcome);
};

/// They take what the engine has, and call the policy as the engine does.
struct queue_hooks {
  using record = objmon::detail::record;
  using node = objmon::detail::wait_node;

  std::size_t node_size;
  std::size_t node_alignment;
  node& (*make_node)(void* place, objmon::detail::context&, objmon::detail::lock_word&);
  void (*hand_on_state)(const record&, node&);
  void (*arrive)(record&, objmon::waiter&);
  objmon::notify_outcome (*notified)(record&, objmon::waiter&, objmon::notify_kind);
  objmon::waiter& (*pick)(record&);
  void (*left)(record&, objmon::waiter&, bool has_lock);
  /// Null, or an optional hook that is declared in a form which the library would never call.
  const char* ignored_hook;
  bool wakes_ahead;
};

struct inflate_hooks {
  bool has_queue;
  bool (*should_inflate)(objmon::contention, const objmon::detail::lock_word*);
};

struct bias_hooks {
  bool biases;
  std::uint32_t (*stamp)();
  objmon::bias_move (*on_acquire)(std::uint32_t streak, const objmon::detail::lock_word*);
  objmon::revocation (*on_revoke)(std::uint32_t stamp);
};

template <objmon::queue_policy Queue>
constexpr const char* ignored_hook_of() {
  if (requires { requires std::is_function_v<decltype(Queue::ticket)>; } &&
      !objmon::hook::ticket<Queue>) {
    return "ticket";
  }
  return requires {
    requires std::is_function_v<decltype(Queue::left)>;
  } && !objmon::hook::left<Queue> ? "left" : nullptr;
}

template <objmon::queue_policy Queue>
struct queue_nodes {
  using type = objmon::detail::node_for<Queue>;

  static queue_hooks::node& make(void* place, objmon::detail::context& thread,
                                 objmon::detail::lock_word& word) {
    static constexpr objmon::detail::queue_discipline unused{};
    type& made = *::new (place) type{thread, word, unused};
    if constexpr (objmon::hook::ticket<Queue>) {
      made.ticket = Queue::ticket();
    }
    return made;
  }

  static void hand_on_state(const queue_hooks::record& inflated, queue_hooks::node& leaver) {
    if constexpr (objmon::hook::view<Queue>) {
      static_cast<type&>(leaver).hand_on_state(inflated);
    }
  }
};

template <objmon::spin_policy Spin>
inline constexpr spin_hooks spin_hooks_of{
    .next = [](objmon::spin_state& state) { return Spin::next(state); },
    .learn = [](objmon::spin_state& state,
                objmon::spin_outcome outcome) { Spin::learn(state, outcome); }};

template <objmon::queue_policy Queue>
inline constexpr queue_hooks queue_hooks_of{
    .node_size = sizeof(objmon::detail::node_for<Queue>),
    .node_alignment = alignof(objmon::detail::node_for<Queue>),
    .make_node = &queue_nodes<Queue>::make,
    .hand_on_state = &queue_nodes<Queue>::hand_on_state,
    .arrive = &objmon::detail::call_arrive<Queue>,
    .notified = &objmon::detail::call_notified<Queue>,
    .pick = &objmon::detail::call_pick<Queue>,
    .left = &objmon::detail::call_left<Queue>,
    .ignored_hook = ignored_hook_of<Queue>(),
    .wakes_ahead = objmon::detail::lets_wake_ahead<Queue>};

template <objmon::inflate_policy Inflate>
inline constexpr inflate_hooks inflate_hooks_of{
    .has_queue = !std::is_void_v<typename Inflate::storage>,
    .should_inflate = &objmon::detail::call_should_inflate<Inflate>};

template <objmon::bias_policy Bias>
inline constexpr bias_hooks bias_hooks_of{
    .biases = Bias::trigger != objmon::bias_trigger::never,
    .stamp = [] { return Bias::stamp(); },
    .on_acquire = &objmon::detail::call_on_acquire<Bias>,
    .on_revoke = [](std::uint32_t stamp) { return Bias::on_revoke(stamp); }};

struct policy_hooks {
  const spin_hooks* spin;
  const queue_hooks* queue;
  const inflate_hooks* inflate;
  const bias_hooks* bias;
};

template <objmon::monitor_type Monitor, class Policies = typename Monitor::policies>
inline constexpr policy_hooks hooks_of{.spin = &spin_hooks_of<typename Policies::spin>,
                                       .queue = &queue_hooks_of<typename Policies::queue>,
                                       .inflate = &inflate_hooks_of<typename Policies::inflate>,
                                       .bias = &bias_hooks_of<typename Policies::bias>};

}  // namespace conformance
