// Mistakes with policies, each beside its twin.
#include "prelude.hpp"

// Says: unknown policy
// Shows: double
WRONG(basic_object_monitor<spin::none, double> not_a_policy);
RIGHT(basic_object_monitor<spin::none> not_a_policy);

// Says: unknown policy
WRONG(basic_object_monitor<family::spin> family_as_policy);
RIGHT(basic_object_monitor<spin::none> family_as_policy);

// Says: two policies of one family
WRONG(basic_object_monitor<spin::none, spin::adaptive> two_spins);
RIGHT(basic_object_monitor<spin::none, queue::lifo> two_spins);

// Says: two policies of one family
WRONG(basic_object_monitor<bias::none, bias::none> one_twice);
RIGHT(basic_object_monitor<bias::none> one_twice);

// Says: two policies of one family
WRONG(basic_object_monitor<rank<1>, bias::none, rank<2>> two_ranks);
RIGHT(basic_object_monitor<rank<1>, bias::none> two_ranks);

// Says: two policies of one family
WRONG(basic_object_monitor<safepoint_check::never, safepoint_check::always> two_check_modes);
RIGHT(basic_object_monitor<safepoint_check::never> two_check_modes);

// Says: two policies of one family
WRONG(basic_object_monitor<ordering::fenced, ordering::acquire_release> two_orderings);
RIGHT(basic_object_monitor<ordering::fenced> two_orderings);

// Says: A strict queue (fifo, priority) cannot have bias
WRONG(basic_object_monitor<queue::fifo, bias::earned<>> biased_fifo);
RIGHT(basic_object_monitor<queue::fifo> biased_fifo);

// Says: queue::priority_inherit goes straight to the kernel
WRONG(basic_object_monitor<queue::priority_inherit, spin::adaptive> spinning_heir);
RIGHT(basic_object_monitor<queue::priority_inherit, spin::none> spinning_heir);

// Says: inflate::always cannot have bias
WRONG(basic_object_monitor<bias::earned<>, inflate::always> biased_record);
RIGHT(basic_object_monitor<inflate::always> biased_record);

// Says: inflate::never cannot wait
WRONG(basic_object_monitor<inflate::never, waiting::allowed> waits_unqueued);
RIGHT(basic_object_monitor<inflate::never> waits_unqueued);

// Says: inflate::never has no queue: drop the queue policy
WRONG(basic_object_monitor<inflate::never, queue::lifo> ordered_unqueued);
RIGHT(basic_object_monitor<queue::lifo> ordered_unqueued);

// Says: inflate::never only spins
WRONG(basic_object_monitor<inflate::never, spin::none> neither_spins_nor_queues);
RIGHT(basic_object_monitor<inflate::never, spin::fixed<1>> neither_spins_nor_queues);

// Says: a rank is an integer or an enumerator that fits in an int
WRONG(basic_object_monitor<rank<2'147'483'648U>> huge_rank);
RIGHT(basic_object_monitor<rank<2'147'483'647U>> huge_rank);

// Says: a rank is an integer or an enumerator that fits in an int
WRONG(basic_object_monitor<rank<nullptr>> rank_of_another_type);
RIGHT(basic_object_monitor<rank<0>> rank_of_another_type);

// Says: takes a streak from 1 to 4096
WRONG(basic_object_monitor<bias::earned<0>> no_streak);
RIGHT(basic_object_monitor<bias::earned<1>> no_streak);

// Says: takes a streak from 1 to 4096
WRONG(basic_object_monitor<bias::earned<4097>> long_streak);
RIGHT(basic_object_monitor<bias::earned<4096>> long_streak);

// Says: 0 < Min <= Max
WRONG(basic_object_monitor<spin::backoff<200, 100>> backoff_reversed);
RIGHT(basic_object_monitor<spin::backoff<100, 200>> backoff_reversed);

// Says: takes numbers from 0 to 4
WRONG(basic_object_monitor<queue::hotspot<5, 2>> unknown_queue_mode);
RIGHT(basic_object_monitor<queue::hotspot<4, 2>> unknown_queue_mode);

// Says: 0 < RebiasAt <= RevokeAt
WRONG(basic_object_monitor<bias::eager<level, 40, 20>> revokes_before_rebias);
RIGHT(basic_object_monitor<bias::eager<level, 20, 40>> revokes_before_rebias);

// Says: spin policy needs `static spin_step next(
// Shows: without_next
struct without_next : private spin::none {
  using family = objmon::family::spin;
  RIGHT(using spin::none::next);
  using spin::none::learn;
};
basic_object_monitor<without_next> monitor_without_next;

// Says: spin policy needs `static void learn(
// Shows: without_learn
struct without_learn : private spin::none {
  using family = objmon::family::spin;
  using spin::none::next;
  RIGHT(using spin::none::learn);
};
basic_object_monitor<without_learn> monitor_without_learn;

// Says: queue policy needs `static void arrive(
// Shows: without_arrive
struct without_arrive : private queue::barging {
  using family = objmon::family::queue;
  RIGHT(using queue::barging::arrive);
  using queue::barging::notified;
  using queue::barging::patience;
  using queue::barging::pick;
};
basic_object_monitor<without_arrive> monitor_without_arrive;

// Says: queue policy needs `static notify_outcome notified(
// Shows: without_notified
struct without_notified : private queue::barging {
  using family = objmon::family::queue;
  using queue::barging::arrive;
  RIGHT(using queue::barging::notified);
  using queue::barging::patience;
  using queue::barging::pick;
};
basic_object_monitor<without_notified> monitor_without_notified;

// Says: queue policy needs `static waiter& pick(
// Shows: without_pick
struct without_pick : private queue::barging {
  using family = objmon::family::queue;
  using queue::barging::arrive;
  using queue::barging::notified;
  RIGHT(using queue::barging::pick);
  using queue::barging::patience;
};
basic_object_monitor<without_pick> monitor_without_pick;

// Says: queue policy needs `static constexpr nanoseconds patience
// Shows: without_patience
struct without_patience : private queue::barging {
  using family = objmon::family::queue;
  using queue::barging::arrive;
  using queue::barging::notified;
  using queue::barging::pick;
  RIGHT(using queue::barging::patience);
};
basic_object_monitor<without_patience> monitor_without_patience;

// Says: bias policy needs `static constexpr bias_trigger trigger
// Shows: without_trigger
struct without_trigger : private bias::none {
  using family = objmon::family::bias;
  RIGHT(using bias::none::trigger);
  using bias::none::on_acquire;
  using bias::none::on_revoke;
  using bias::none::stamp;
};
basic_object_monitor<without_trigger> monitor_without_trigger;

// Says: bias policy needs `static uint32_t stamp()
// Shows: without_stamp
struct without_stamp : private bias::none {
  using family = objmon::family::bias;
  using bias::none::trigger;
  RIGHT(using bias::none::stamp);
  using bias::none::on_acquire;
  using bias::none::on_revoke;
};
basic_object_monitor<without_stamp> monitor_without_stamp;

// Says: bias policy needs `static bias_move on_acquire(
// Shows: without_on_acquire
struct without_on_acquire : private bias::none {
  using family = objmon::family::bias;
  using bias::none::stamp;
  using bias::none::trigger;
  RIGHT(using bias::none::on_acquire);
  using bias::none::on_revoke;
};
basic_object_monitor<without_on_acquire> monitor_without_on_acquire;

// Says: bias policy needs `static revocation on_revoke(
// Shows: without_on_revoke
struct without_on_revoke : private bias::none {
  using family = objmon::family::bias;
  using bias::none::on_acquire;
  using bias::none::stamp;
  using bias::none::trigger;
  RIGHT(using bias::none::on_revoke);
};
basic_object_monitor<without_on_revoke> monitor_without_on_revoke;

// Says: inflate policy needs `static bool should_inflate(
// Shows: without_should_inflate
struct without_should_inflate : private inflate::after_spin {
  using family = objmon::family::inflate;
  RIGHT(using inflate::after_spin::should_inflate);
  using inflate::after_spin::storage;
};
basic_object_monitor<without_should_inflate> monitor_without_should_inflate;

// Says: inflate policy needs `using storage =
// Shows: without_storage
struct without_storage : private inflate::after_spin {
  using family = objmon::family::inflate;
  using inflate::after_spin::should_inflate;
  RIGHT(using inflate::after_spin::storage);
};
basic_object_monitor<without_storage> monitor_without_storage;

// Says: this monitor cannot wait or notify
void wait_on_a_mutex() {
  WRONG(mutex lock);
  RIGHT(object_monitor lock);
  lock.wait();
}

// Says: this monitor cannot wait or notify
void notify_on_a_vm_mutex() {
  WRONG(vm_mutex<ranks::safepoint> lock);
  RIGHT(vm_monitor<ranks::safepoint> lock);
  monitor_locker hold{lock};
  hold.notify_all();
}

// Says: this monitor cannot wait or notify
void wait_without_inflating() {
  WRONG(basic_object_monitor<inflate::never> lock);
  RIGHT(basic_object_monitor<inflate::always> lock);
  monitor_locker hold{lock};
  hold.wait([] { return true; });
}

// Says: inflate::never has no queue, so no condition can wait
void condition_without_inflating(condition& ready) {
  WRONG(basic_object_monitor<inflate::never> lock);
  RIGHT(mutex lock);
  mutex_locker hold{lock};
  ready.wait(hold);
}

// Says: this member needs the policy header::hash_and_age
void hash_without_a_header() {
  WRONG(object_monitor object);
  RIGHT(java_monitor object);
  (void)object.identity_hash();
}

// Says: this member needs the policy header::hash_and_age
void age_without_a_header() {
  WRONG(object_monitor object);
  RIGHT(java_monitor object);
  object.increment_age();
}

// Says: this member needs the policy header::hash_and_age
void forwarding_without_a_header() {
  WRONG(object_monitor object);
  RIGHT(java_monitor object);
  object.forward_to(&world);
}

// Says: holds::listed needs a port with runtimes
WRONG(basic_object_monitor<holds::listed, sharing::allowed> listed_readers);
RIGHT(basic_object_monitor<holds::unlisted, sharing::allowed> listed_readers);

// Says: takes 1 to 10 bits
WRONG(basic_object_monitor<header::with_runtime_bits<11>> short_hash);
RIGHT(basic_object_monitor<header::with_runtime_bits<10>> short_hash);

// Says: move_to cannot move a sharing::allowed monitor
WRONG(bool move_shared(shared_monitor& m) { return m.move_to(m); });
RIGHT(bool move_shared(object_monitor& m) { return m.move_to(m); });

// Says: move_to cannot move a queue::priority_inherit monitor
WRONG(bool move_inheriting(basic_object_monitor<queue::priority_inherit>& m) {
  return m.move_to(m);
});
RIGHT(bool move_inheriting(basic_object_monitor<queue::priority>& m) { return m.move_to(m); });

// Says: move_to cannot move a monitor that is ranked by_address
WRONG(bool move_by_address(basic_object_monitor<rank<1, by_address>>& m) { return m.move_to(m); });
RIGHT(bool move_by_address(basic_object_monitor<rank<1>>& m) { return m.move_to(m); });
