// Takes a queue policy through random arrivals, notifications, turns and timeouts, with no threads.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>
#include <random>
#include <vector>

#include <objmon/objmon.hpp>

#include "conformance/examiner.hpp"
#include "conformance/hooks.hpp"

namespace conformance {

/// Plays the library's part for one monitor, and checks the lists after every hook.
class queue_drill {
 public:
  queue_drill(const queue_hooks& hooks, examiner& judge) : hooks_{hooks}, judge_{judge} {
    record_.word = &word_;
  }

  /// The queue tends towards `length` threads.
  void step(std::minstd_rand& random, std::size_t length) {
    const bool grows = queued_.size() < length ? random() % 4 != 0 : random() % 4 == 0;
    if (queued_.empty() || (grows && queued_.size() < most_threads)) {
      random() % 3 != 0 ? arrive(new_node()) : notify(new_node(), random);
      return;
    }
    if (random() % 8 == 0) {
      leave(*queued_[random() % queued_.size()], false);
      return;
    }
    record_.waker = random() % 4 != 0 ? &self_ : nullptr;
    node& successor = pick();
    switch (random() % 8) {
      case 0:
        break;  // It loses the lock to a newcomer.
      case 1:
        stand_aside(successor);
        arrive(successor);
        objmon::detail::restore_place(record_, successor);
        break;
      default:
        leave(successor, true);
    }
  }

 private:
  using node = queue_hooks::node;

  static constexpr std::size_t most_threads = 24;

  /// Nodes are never freed, so that a stale pointer to one is no pointer to a new one.
  node& new_node() {
    void* place = ::operator new(hooks_.node_size, std::align_val_t{hooks_.node_alignment});
    judge_.turn_to("ticket", ", or the constructor of a view's state did");
    node& made = hooks_.make_node(place, self_, word_);
    record_.nodes.push_back(made);
    return made;
  }

  void arrive(node& thread) {
    judge_.turn_to("arrive");
    hooks_.arrive(record_, thread);
    judge_.require(is_listed(thread), "did not put the thread in either list");
    count_as_queued(thread);
    check_lists();
  }

  void notify(node& thread, std::minstd_rand& random) {
    thread.awake = random() % 2 == 0;
    const auto kind = random() % 2 == 0 ? objmon::notify_kind::one : objmon::notify_kind::all;
    judge_.turn_to("notified");
    if (hooks_.notified(record_, thread, kind) == objmon::notify_outcome::queued) {
      judge_.require(is_listed(thread), "returned `queued`, but put the thread in neither list");
      count_as_queued(thread);
    } else {
      judge_.require(!is_listed(thread), "returned `wake_now`, but put the thread in a list");
      detach(thread);
    }
    check_lists();
  }

  node& pick() {
    judge_.turn_to("pick", record_.entrants.entries.empty()
                               ? ", when every thread was in `arrivals`. A policy that uses that "
                                 "list needs a pick of its own: single_line's sees only `entries`"
                               : "");
    const objmon::waiter* chosen = &hooks_.pick(record_);
    const auto found = std::ranges::find_if(queued_, [&](node* each) { return each == chosen; });
    judge_.require(found != queued_.end(), "returned a thread that is not in this monitor's queue");
    judge_.turn_to("pick");
    judge_.require(is_listed(**found), "removed the thread that it chose, which must stay queued");
    check_lists();
    return **found;
  }

  void leave(node& thread, bool has_lock) {
    stand_aside(thread);
    judge_.turn_to("left");
    hooks_.left(record_, thread, has_lock);
    check_lists();
    detach(thread);
  }

  void count_as_queued(node& thread) {
    objmon::detail::number_arrival(record_, thread);
    queued_.push_back(&thread);
  }

  void stand_aside(node& thread) {
    objmon::detail::stand_aside(record_, thread);
    std::erase(queued_, &thread);
  }

  void detach(node& thread) {
    hooks_.hand_on_state(record_, thread);
    record_.nodes.remove(thread);
  }

  /// The threads of both lists.
  std::vector<const objmon::waiter*> listed() {
    constexpr auto corrupt = "corrupted a list, as adding a thread that is already in one does";
    std::vector<const objmon::waiter*> found;
    for (const objmon::waiter_list* list :
         {&record_.entrants.entries, &record_.entrants.arrivals}) {
      objmon::waiter* previous = nullptr;
      for (objmon::waiter* each = list->front(); each != nullptr; each = list->after(*each)) {
        judge_.require(list->before(*each) == previous, corrupt);
        judge_.require(std::ranges::find(found, each) == found.end(), corrupt);
        found.push_back(each);
        previous = each;
      }
      judge_.require(list->back() == previous, corrupt);
    }
    return found;
  }

  bool is_listed(const objmon::waiter& thread) {
    return std::ranges::count(listed(), &thread) != 0;
  }

  void check_lists() {
    const std::vector<const objmon::waiter*> found = listed();
    for (const objmon::waiter* each : queued_) {
      judge_.require(std::ranges::find(found, each) != found.end(),
                     "dropped a thread from the lists, so it would never be woken");
    }
    judge_.require(found.size() == queued_.size(), "listed a thread that is not queued here");
    judge_.require(!hooks_.wakes_ahead || record_.entrants.arrivals.empty(),
                   "used `arrivals`, which a policy with wakes_ahead may not");
  }

  const queue_hooks& hooks_;
  examiner& judge_;
  objmon::detail::context& self_ = objmon::detail::attached_context();
  objmon::detail::lock_word word_;
  queue_hooks::record record_;
  std::vector<node*> queued_;
};

/// Two monitors take turns, which shows up state that they wrongly share.
inline void examine(const queue_hooks& hooks, examiner& judge) {
  if (hooks.ignored_hook != nullptr) {
    judge.turn_to(hooks.ignored_hook);
    judge.require(false, "has the wrong signature, so the library would never call it");
  }
  queue_drill monitors[]{{hooks, judge}, {hooks, judge}};
  std::minstd_rand random;  // NOLINT(cert-msc32-c, cert-msc51-cpp): every run is the same
  for (const std::size_t length : {1U, 3U, 12U, 0U, 6U}) {
    examiner::start_round();
    for (int step = 0; step < 300; ++step) {
      monitors[random() % 2].step(random, length);
    }
  }
}

}  // namespace conformance
