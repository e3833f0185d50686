// Mistakes with lockers and proofs, each beside its twin.
#include "prelude.hpp"

// Says: The rank wanted must be below the rank held
// Shows: rank_violation<20, 30>
void ascending() {
  mutex_locker outer{audio};
  WRONG(mutex_locker inner{world, outer});
  RIGHT(mutex_locker inner{logbook, outer});
}

// Says: The rank wanted must be below the rank held
// Shows: rank_violation<30, 30>
void equal_ranks() {
  mutex_locker outer{world};
  WRONG(mutex_locker inner{other_world, outer});
  RIGHT(mutex_locker inner{assets, outer});
}

// Says: The rank wanted must be below the rank held
// Shows: rank_violation<20, 25>
void third_level() {
  mutex_locker outer{world};
  mutex_locker middle{audio, outer};
  WRONG(mutex_locker third{assets, middle});
  RIGHT(mutex_locker third{logbook, middle});
}

// Says: The rank wanted must be below the rank held
// Shows: rank_violation<20, 30>
void through_an_unranked_locker() {
  mutex_locker outer{audio};
  mutex_locker between{plain, outer};
  WRONG(mutex_locker inner{world, between});
  RIGHT(mutex_locker inner{logbook, between});
}

// Says: The rank wanted must be below the rank held
// Shows: rank_violation<20, 30>
void enumerators(basic_object_monitor<rank<level::audio>>& low,
                 basic_object_monitor<rank<level::world>>& high) {
  WRONG(mutex_locker outer{low}; mutex_locker inner{high, outer});
  RIGHT(mutex_locker outer{high}; mutex_locker inner{low, outer});
}

// Says: The rank wanted must be below the rank held
// Shows: rank_violation<-1, 0>
void zero_is_a_rank(basic_object_monitor<rank<-1>>& low, basic_object_monitor<rank<0>>& high) {
  WRONG(mutex_locker outer{low}; mutex_locker inner{high, outer});
  RIGHT(mutex_locker outer{high}; mutex_locker inner{low, outer});
}

// Says: The rank wanted must be below the rank held
// Shows: rank_violation<20, 30>
void by_pointer() {
  mutex_locker outer{audio};
  WRONG(mutex_locker_ex inner{&world, outer});
  RIGHT(mutex_locker_ex inner{&logbook, outer});
}

// Says: The rank wanted must be below the rank held
// Shows: rank_violation<20, 30>
void by_monitor_locker() {
  mutex_locker outer{audio};
  WRONG(monitor_locker inner{world, no_safepoint_check, outer});
  RIGHT(monitor_locker inner{logbook, no_safepoint_check, outer});
}

// Says: The rank wanted must be below the rank held
// Shows: rank_violation<20, 30>
void by_gc_locker() {
  mutex_locker outer{audio};
  WRONG(gc_mutex_locker inner{world, outer});
  RIGHT(gc_mutex_locker inner{logbook, outer});
}

// Says: The rank wanted must be below the rank held
// Shows: rank_violation<20, 30>
void by_multi_locker() {
  mutex_locker outer{audio};
  WRONG(multi_locker inner{logbook, plain, world, outer});
  RIGHT(multi_locker inner{logbook, plain, outer});
}

// Says: The rank wanted must be below the rank held
// Shows: rank_violation<20, 25>
void under_a_multi_locker() {
  multi_locker outer{world, audio, plain};
  WRONG(mutex_locker inner{assets, outer});
  RIGHT(mutex_locker inner{logbook, outer});
}

// Says: The rank wanted must be below the rank held
// Shows: rank_violation<20, 25>
void under_a_verify_locker() {
  mutex_locker outer{audio};
  verify_mutex_locker verifying{world, outer};
  WRONG(mutex_locker inner{assets, verifying});
  RIGHT(mutex_locker inner{logbook, verifying});
}

// Says: The rank wanted must be below the rank held
// Shows: rank_violation<20, 25>
void foreign_lock() {
  WRONG(mutex_locker outer{audio});
  RIGHT(mutex_locker outer{world});
  mutex_locker inner{foreign, outer};
}

// Says: The rank wanted must be below the rank held
// Shows: rank_violation<20, 25>
void shared_hold() {
  WRONG(mutex_locker outer{audio});
  RIGHT(mutex_locker outer{world});
  shared_locker inner{foreign, outer};
}

// Says: The rank wanted must be below the rank held
// Shows: rank_violation<25, 30>
void under_a_shared_hold() {
  shared_locker outer{foreign};
  WRONG(mutex_locker inner{world, outer});
  RIGHT(mutex_locker inner{audio, outer});
}

// Says: The rank wanted must be below the rank held
// Shows: rank_violation<20, 25>
void guarded_data(guarded<int, decltype(assets)>& data) {
  WRONG(mutex_locker outer{audio});
  RIGHT(mutex_locker outer{world});
  *data.lock(outer) = 1;
}

// Says: The rank wanted must be below the rank held
// Shows: rank_violation<20, 25>
void guarded_data_in_a_multi_locker(guarded<int, decltype(assets)>& data) {
  WRONG(mutex_locker outer{audio});
  RIGHT(mutex_locker outer{world});
  multi_locker inner{logbook, data, outer};
}

// Says: The rank wanted must be below the rank held
// Shows: rank_violation<20, 25>
void under_a_released_locker() {
  releasable_locker outer{audio};
  outer.unlock();
  WRONG(mutex_locker inner{assets, outer});
  RIGHT(mutex_locker inner{logbook, outer});
}

// Says: unlock
void guarded_data_unlocked_early() {
  WRONG(guarded<int> data; auto hold = data.lock());
  RIGHT(releasable_locker hold{plain});
  hold.unlock();
}

// Says: The rank wanted must be below the rank held
// Shows: rank_violation<20, 20>
void locker_as_argument() {
  WRONG(mutex_locker outer{audio});
  RIGHT(mutex_locker outer{assets});
  takes_audio(outer);
}

// Says: The rank wanted must be below the rank held
// Shows: rank_violation<10, 20>
void locker_as_unchecked_argument() {
  WRONG(mutex_locker outer{logbook});
  RIGHT(mutex_locker outer{assets});
  takes_audio_unchecked(outer);
}

// Says: The rank wanted is above this may_lock<N>
// Shows: may_lock_rank_violation<20, 25>
void above_may_lock(may_lock<level::audio> proof) {
  WRONG(mutex_locker inner{assets, proof});
  RIGHT(mutex_locker inner{audio, proof});
}

// Says: The rank wanted is above this may_lock<N>
// Shows: may_lock_rank_violation<19, 20>
void widening_may_lock() {
  WRONG(may_lock<19> proof = assume_no_locks);
  RIGHT(may_lock<21> proof = assume_no_locks);
  takes_audio(proof);
}

// Says: safepoint_check::always. Drop no_safepoint_check
void always_unchecked() {
  WRONG(mutex_locker_ex hold{always_checked, no_safepoint_check});
  RIGHT(mutex_locker_ex hold{always_checked});
}

// Says: safepoint_check::always. Drop no_safepoint_check
void high_vm_mutex_unchecked(vm_mutex<ranks::nosafepoint + 1>& lock) {
  WRONG(mutex_locker_ex hold{lock, no_safepoint_check});
  RIGHT(mutex_locker hold{lock});
}

// Says: safepoint_check::always. Drop no_safepoint_check
void always_relocked_unchecked() {
  mutex_locker hold{always_checked};
  WRONG(mutex_unlocker_ex release{hold, no_safepoint_check});
  RIGHT(mutex_unlocker_ex release{hold});
}

// Says: safepoint_check::never. Pass no_safepoint_check
void special_vm_mutex(vm_mutex<ranks::special>& lock) {
  WRONG(mutex_locker hold{lock});
  RIGHT(mutex_locker_ex hold{lock, no_safepoint_check});
}

// Says: safepoint_check::never. Pass no_safepoint_check
void low_vm_monitor(vm_monitor<ranks::nosafepoint>& lock) {
  WRONG(monitor_locker hold{lock});
  RIGHT(monitor_locker hold{lock, no_safepoint_check});
}

// Says: safepoint_check::never. Pass no_safepoint_check
void never_by_pointer() {
  WRONG(mutex_locker_ex hold{&never_checked});
  RIGHT(mutex_locker_ex hold{&never_checked, no_safepoint_check});
}

// Says: safepoint_check::never. Pass no_safepoint_check
void never_by_gc_locker() {
  WRONG(gc_mutex_locker hold{never_checked});
  RIGHT(gc_mutex_locker hold{never_checked, no_safepoint_check});
}

// Says: safepoint_check::never. Pass no_safepoint_check
void never_by_multi_locker() {
  WRONG(multi_locker hold{plain, never_checked});
  RIGHT(multi_locker hold{plain, never_checked, no_safepoint_check});
}

// Says: safepoint_check::never. Pass no_safepoint_check
void never_relocked_checked() {
  mutex_locker_ex hold{never_checked, no_safepoint_check};
  WRONG(mutex_unlocker release{hold});
  RIGHT(mutex_unlocker_ex release{hold, no_safepoint_check});
}

// Says: mutex_locker always checks for safepoints. Use mutex_locker_ex
void mutex_locker_unchecked() {
  WRONG(mutex_locker hold{plain, no_safepoint_check});
  RIGHT(mutex_locker_ex hold{plain, no_safepoint_check});
}

// Says: would check for a safepoint under a no_safepoint_check locker
void checked_under_unchecked() {
  mutex_locker_ex outer{world, no_safepoint_check};
  WRONG(mutex_locker inner{plain, outer});
  RIGHT(mutex_locker_ex inner{plain, no_safepoint_check, outer});
}

// Says: would check for a safepoint under a no_safepoint_check locker
void unchecked_through_a_foreign_lock() {
  mutex_locker_ex outer{world, no_safepoint_check};
  mutex_locker between{foreign, outer};
  WRONG(mutex_locker inner{audio, between});
  RIGHT(mutex_locker_ex inner{audio, no_safepoint_check, between});
}

// Says: would check for a safepoint under a no_safepoint_check locker
void checked_under_may_lock_unchecked(may_lock_unchecked<20> proof) {
  WRONG(monitor_locker inner{audio, proof});
  RIGHT(monitor_locker inner{audio, no_safepoint_check, proof});
}

// Says: would check for a safepoint under a no_safepoint_check locker
void relocked_checked_under_unchecked() {
  mutex_locker_ex outer{world, no_safepoint_check};
  WRONG(mutex_unlocker_ex release{outer});
  RIGHT(mutex_unlocker_ex release{outer, no_safepoint_check});
}

// Says: Declare the parameter as may_lock_unchecked<N>
void unchecked_locker_as_argument() {
  mutex_locker_ex outer{world, no_safepoint_check};
  WRONG(takes_audio(outer));
  RIGHT(takes_audio_unchecked(outer));
}

// Says: after the lock, a locker takes no_safepoint_check and then a proof
void arguments_swapped() {
  mutex_locker outer{audio};
  WRONG(mutex_locker_ex inner{logbook, outer, no_safepoint_check});
  RIGHT(mutex_locker_ex inner{logbook, no_safepoint_check, outer});
}

// Says: after the lock, a locker takes no_safepoint_check and then a proof
void lock_as_proof() {
  mutex_locker outer{audio};
  WRONG(mutex_locker inner{logbook, audio});
  RIGHT(mutex_locker inner{logbook, outer});
}

// Says: verify_mutex_locker can deadlock, so it does not compile with NDEBUG
// Flag: -DNDEBUG
void verify_in_release() {
  verify_mutex_locker hold{world};  // The twin is built without the flag.
}

// Says: ranked<> is for foreign locks
void ranked_monitor() {
  WRONG(ranked<object_monitor, 1> lock);
  RIGHT(basic_object_monitor<rank<1>> lock);
  mutex_locker hold{lock};
}

// Says: a ranked foreign lock cannot wait or notify
void wait_on_a_foreign_lock() {
  WRONG(guarded<int, decltype(foreign)> data);
  RIGHT(guarded<int> data);
  data.lock().wait();
}

// Says: The rank wanted must be below the rank held
// Shows: rank_violation<20, 25>
void reading_a_monitor(basic_object_monitor<rank<25>, sharing::allowed>& table) {
  WRONG(mutex_locker outer{audio});
  RIGHT(mutex_locker outer{world});
  shared_locker inner{table, no_safepoint_check, outer};
}

// Says: The rank wanted must be below the rank held
// Shows: rank_violation<25, 30>
void under_an_upgrader(basic_object_monitor<rank<25>, sharing::allowed>& table) {
  upgrade_locker outer{table};
  WRONG(mutex_locker inner{world, outer});
  RIGHT(mutex_locker inner{audio, outer});
}

// Says: The rank wanted must be below the rank held
// Shows: rank_violation<20, 30>
void conditional_section(bool (*ready)()) {
  mutex_locker outer{audio};
  WRONG(monitor_locker inner{world, when(ready), outer});
  RIGHT(monitor_locker inner{logbook, when(ready), outer});
}

// Says: a reader cannot notify or await
void awaited_by_a_reader(shared_monitor& table, bool (*ready)()) {
  WRONG(shared_locker hold{table});
  RIGHT(monitor_locker hold{table});
  hold.await(ready);
}

// Says: a reader cannot notify or await
void notified_by_a_reader(shared_monitor& table) {
  WRONG(shared_locker hold{table});
  RIGHT(monitor_locker hold{table});
  hold.notify_all();
}

// Says: const
void guarded_data_written_by_a_reader(guarded<int, shared_mutex>& data) {
  WRONG(int& value = *data.lock_shared());
  RIGHT(int& value = *data.lock());
  (void)value;
}

// Says: deleted
// Errors: 2
void copied_locker() {
  mutex_locker outer{audio};
  WRONG(auto copy = outer);
  RIGHT(auto& copy = outer);
  (void)copy;
}

// Says: nodiscard
// Flag: -Wunused-value
// Flag: -Wunused-result
void unnamed_locker() {
  WRONG(mutex_locker{world});
  RIGHT(mutex_locker hold{world});
}

// Says: requires holding mutex 'world' exclusively
// Flag: -Wthread-safety
// Only: clang
int entities OBJMON_GUARDED_BY(world);
void data_under_another_lock() {
  WRONG(mutex_locker hold{audio});
  RIGHT(mutex_locker hold{world});
  entities = 1;
}

// Says: requires holding mutex 'world' exclusively
// Flag: -Wthread-safety
// Only: clang
int terrain OBJMON_GUARDED_BY(world);
void data_after_the_scope() {
  WRONG({ monitor_locker hold{world}; });
  RIGHT(monitor_locker hold{world});
  terrain = 1;
}

// Says: requires holding mutex 'world' exclusively
// Flag: -Wthread-safety
// Only: clang
int weather OBJMON_GUARDED_BY(world);
void data_under_a_multi_locker() {
  WRONG(multi_locker hold{audio, assets});
  RIGHT(multi_locker hold{audio, world});
  weather = 1;
}

// Says: requires holding mutex 'world' exclusively
// Flag: -Wthread-safety
// Only: clang
int seasons OBJMON_GUARDED_BY(world);
void data_in_a_callback() {
  WRONG(audio.assert_held());
  RIGHT(world.assert_held());
  seasons = 1;
}

// Says: requires holding mutex 'foreign' exclusively
// Flag: -Wthread-safety
// Only: clang
int textures OBJMON_GUARDED_BY(foreign);
void data_written_by_a_reader() {
  WRONG(shared_locker hold{foreign});
  RIGHT(mutex_locker_ex hold{&foreign});
  textures = 1;
}

// Says: requires holding mutex 'world' exclusively
// Flag: -Wthread-safety
// Only: clang
int rivers OBJMON_GUARDED_BY(world);
void data_after_an_early_unlock() {
  releasable_locker hold{world};
  WRONG(hold.unlock());
  rivers = 1;
  RIGHT(hold.unlock());
}

// Says: requires holding mutex 'atlas' exclusively
// Flag: -Wthread-safety
// Only: clang
extern shared_mutex atlas;
int tiles OBJMON_GUARDED_BY(atlas);
void data_written_before_an_upgrade() {
  upgrade_locker hold{atlas};
  const int more = tiles + 1;
  RIGHT(hold.upgrade());
  tiles = more;
  RIGHT(hold.downgrade());
}

// Says: requires holding mutex 'world' exclusively
// Flag: -Wthread-safety
// Only: clang
int roads OBJMON_GUARDED_BY(world);
void data_in_a_conditional_section(bool (*ready)()) {
  WRONG(monitor_locker hold{audio, when(ready)});
  RIGHT(monitor_locker hold{world, when(ready)});
  roads = 1;
}

// Says: 'world' is still held
// Flag: -Wthread-safety
// Only: clang
void lock_left_held() {
  world.lock();
  WRONG((void)world);
  RIGHT(world.unlock());
}

// Says: would hang this stop
void stopping_under_a_lock_that_never_checks() {
  WRONG(stop_the_world stop{never_checked});
  RIGHT(stop_the_world stop{always_checked});
}

// Says: The rank wanted must be below the rank held
// Shows: rank_violation<20, 20>
void only_by_address_nests(basic_object_monitor<rank<20, by_address>>& stripe) {
  mutex_locker outer{audio};
  WRONG(mutex_locker inner{audio, outer});
  RIGHT(mutex_locker inner{stripe, outer});
}

// Says: The rank wanted must be below the rank held
// Shows: rank_violation<20, 30>
void range_above_the_proof(basic_object_monitor<rank<30, by_address>> (&stripes)[4]) {
  mutex_locker outer{audio};
  WRONG(range_locker all{stripes, outer});
  RIGHT(range_locker all{stripes, assume_no_locks});
}

// Says: The rank wanted must be below the rank held
// Shows: rank_violation<20, 20>
void plain_rank_under_by_address(may_lock<20, by_address> proof) {
  WRONG(mutex_locker inner{audio, proof});
  RIGHT(mutex_locker inner{logbook, proof});
}
