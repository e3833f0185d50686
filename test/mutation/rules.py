"""The rules that the protocol rests on, each with an edit that breaks it."""

from collections import namedtuple

# `models` names the file of models that has to catch it.
Rule = namedtuple("Rule", "title models file old new")

SUCCESSION = [
    Rule(
        "An entrant that gives up wakes the next",
        "lock",
        "engine/tiered/succession.hpp",
        "ensure_succession(inflated, has_lock ? &entrant.self : nullptr);",
        "has_lock ? ensure_succession(inflated, &entrant.self) : publish_reservation(*inflated);",
    ),
    Rule(
        "An entrant that wins asks its own unlock to wake the next",
        "lock",
        "engine/tiered/succession.hpp",
        "ensure_succession(inflated, has_lock ? &entrant.self : nullptr);",
        "has_lock ? publish_reservation(*inflated) : ensure_succession(inflated, nullptr);",
    ),
    Rule(
        "A sleeper's first sleep is bounded",
        "lock",
        "engine/tiered/sleeper.hpp",
        "unconfirmed_sleep = millisecond;",
        "unconfirmed_sleep = forever;",
    ),
    Rule(
        "A successor that goes back to sleep has a bounded sleep and a fence of its own",
        "lock",
        "engine/tiered/sleeper.hpp",
        "    me_.lower_signal();\n    publish_reservation(*inflated);\n    unconfirmed_ = nullptr;\n",
        "    if (context* holder = holder_of(*me_.word);\n"
        "        holder && me_.is_successor() && needs_successor(*inflated))\n"
        "      request_wake(*inflated, *holder);\n"
        "    me_.lower_signal();\n    publish_reservation(*inflated);\n    unconfirmed_ = nullptr;\n",
    ),
    Rule(
        "A sleeper checks the holder again after its fence",
        "lock",
        "engine/tiered/sleeper.hpp",
        "    wake_successor_if_holder_has_left();\n    if (fenced) {",
        "    if (fenced) {",
    ),
    Rule(
        "A sleeper whose fence is refused goes on checking",
        "lock",
        "engine/tiered/sleeper.hpp",
        "if (fenced) {",
        "if (true) {",
    ),
    Rule(
        "A wake-up never carries ownership",
        "lock",
        "engine/tiered/entrant.hpp",
        "me_.is_successor() && compete(role::successor));",
        "me_.is_successor() && (compete(role::successor) || true));",
    ),
    Rule(
        "Each monitor in a bucket has its own successor",
        "lock",
        "engine/tiered/succession.hpp",
        "if (inflated->successor != nullptr) {",
        "if (inflated->successor != nullptr || bucket_for(nullptr).first.get()->successor) {",
    ),
    Rule(
        "Wake requests that share a slot are counted",
        "lock",
        "engine/tiered/succession.hpp",
        "wake_requests.fetch_sub(1, arch::relaxed);",
        "wake_requests.store(inflated.waker->slots[0].wake_requests.load(arch::relaxed)"
        " & slot::must_fence, arch::relaxed);",
    ),
    Rule(
        "An unlock does not touch the monitor after its release",
        "lock",
        "engine/tiered/unlock.hpp",
        "    word.release(next);\n",
        "    word.release(next);\n (void)word.load();\n",
    ),
]

FAIRNESS = [
    Rule(
        "A strict queue unlocks by compare-and-swap",
        "lock",
        "engine/tiered/unlock.hpp",
        "if constexpr (Algorithm::strict) {",
        "if constexpr (false) {",
    ),
    Rule(
        "A newcomer keeps off a reserved lock",
        "lock",
        "engine/tiered/take.hpp",
        "if (seen.reserved() && who",
        "if (false && who",
    ),
    Rule(
        "An unlock keeps the reservation",
        "lock",
        "engine/tiered/unlock.hpp",
        "at_rest.with_reserved(inflated.exists() && needs_reserved_bit(*inflated))",
        "at_rest",
    ),
    Rule(
        "An entrant out of patience reserves the lock",
        "lock",
        "engine/tiered/sleeper.hpp",
        "inflated.starving = &me_;",
        "",
    ),
    Rule(
        "An entrant leaves the queue before it stops for a safepoint",
        "safepoint",
        "engine/tiered/entrant.hpp",
        "  void stop_for_safepoint() noexcept {\n",
        "  void stop_for_safepoint() noexcept {\n gate_.await_exit();\n return;\n",
    ),
    Rule(
        "An entrant that only ever wakes during a stop reserves the lock",
        "safepoint",
        "engine/tiered/sleeper.hpp",
        "if (Algorithm::has_lease && waited(",
        "if (!me_.may_stop && waited(",
    ),
    Rule(
        "A mutator that is being suspended suspends nobody",
        "safepoint",
        "runtime/suspension.hpp",
        "stoppable != nullptr && is_suspended(*stoppable)",
        "false",
    ),
]

LEASES = [
    Rule(
        "A reservation stands for the length of its lease",
        "lock",
        "engine/tiered/lease.hpp",
        "idle < late_waker::lease_of(*late) ||",
        "",
    ),
    Rule(
        "A running thread passes over a starving waiter whose lease has lapsed",
        "lock",
        "engine/tiered/lease.hpp",
        "(void)pass_over_if_idle(*inflated);",
        "",
    ),
    Rule(
        "A starving waiter that is passed over loses its reservation",
        "lock",
        "engine/tiered/lease.hpp",
        "drop_reservation(inflated, *late);",
        "",
    ),
    Rule(
        "A starving waiter lets only a few visitors by",
        "lock",
        "engine/visitors.hpp",
        "--starving->overtakings_left;",
        "",
    ),
    Rule(
        "A sleeper replaces a successor that does not run",
        "lock",
        "engine/tiered/sleeper.hpp",
        "replace_idle_successor(inflated, me_, successor_check_);",
        "",
    ),
    Rule(
        "A sleeper takes over a wake request that has yet to be confirmed",
        "lock",
        "engine/tiered/sleeper.hpp",
        "if (inflated->confirmer != nullptr) {",
        "if (false) {",
    ),
    Rule(
        "A thread that was passed over rejoins the queue",
        "lock",
        "engine/tiered/entrant.hpp",
        "if (may_stand_aside &&",
        "if (false &&",
    ),
    Rule(
        "The sleepers that have no timer are woken with the successor",
        "wait",
        "engine/tiered/succession.hpp",
        "inflated.then(&cascade);",
        "",
    ),
]

REMADE = [
    Rule(
        "A stale slot is no re-entry",
        "lock",
        "engine/tiered/lock.hpp",
        " && OBJMON_USUALLY(seen.owner() == self.id)",
        "",
    ),
    Rule(
        "A stale slot is no hold",
        "lock",
        "engine/tiered/unlock.hpp",
        "word.load().owner() != self.id",
        "false",
    ),
    Rule(
        "A thin entry first clears a stale slot",
        "lock",
        "engine/tiered/lock.hpp",
        "OBJMON_USUALLY(!own.holds(&word)) && ",
        "",
    ),
]

RECURSION = [
    Rule(
        "A first re-entry is only for the holder",
        "lock",
        "engine/tiered/lock.hpp",
        "word.load() != word_value{self.thin_word}",
        "!word.load().is(tag::thin)",
    ),
    Rule(
        "A first re-entry does not displace another hold from the slot",
        "lock",
        "engine/tiered/lock.hpp",
        "!own.is_vacant() || ",
        "",
    ),
    Rule(
        "A re-entry keeps a spilled depth out of the slot",
        "lock",
        "engine/tiered/lock.hpp",
        "word.load() != word_value{self.thin_word}",
        "word.load().with_flag(false).with_payload(0) != word_value{self.thin_word}",
    ),
    Rule(
        "A thin hold leaves the slot with its last re-entry",
        "lock",
        "core/thread/slot.hpp",
        "      reset();\n",
        "      count_.store(0, arch::relaxed);\n",
    ),
]

BIAS = [
    Rule(
        "A revoker marks, scans and takes under the bucket lock",
        "bias",
        "engine/tiered/revoke.hpp",
        "const locked_record only_revoker{&word};",
        "",
    ),
    Rule(
        "A revoker that finds the monitor held leaves its mark",
        "bias",
        "engine/tiered/revoke.hpp",
        "seen.with_flag(true)",
        "seen.with_tag(tag::biased)",
    ),
    Rule(
        "A mark is flagged as settled only if it is",
        "bias",
        "engine/tiered/revoke.hpp",
        "if (settled && !seen.flagged()) {",
        "if (!seen.flagged()) {",
    ),
    Rule(
        "An unsettled mark takes nothing",
        "bias",
        "engine/tiered/revoke.hpp",
        "if (!settled) {",
        "if (false) {",
    ),
    Rule(
        "Re-entry on a marked word reads the caller's own slot",
        "bias",
        "core/thread/context.hpp",
        "|| slot_for(word).holds(word));",
        "|| (seen.is(tag::biased) && slot_for(word).holds(word)));",
    ),
    Rule(
        "A biased entry does not displace another hold from the slot",
        "bias",
        "engine/tiered/lock.hpp",
        "OBJMON_USUALLY(own.is_vacant())",
        "(self.id != 0 && !own.holds(&word))",
    ),
    Rule(
        "A grant does not displace another hold from the slot",
        "bias",
        "engine/tiered/grant.hpp",
        "!own.is_vacant() || ",
        "",
    ),
    Rule(
        "A wait makes its hold thin before it empties the slot",
        "wait",
        "engine/tiered/holds.hpp",
        "own.holds(&word)) {\n    bool was_unmarked",
        "own.holds(&word)) {\n own.clear();\n bool was_unmarked",
    ),
    Rule(
        "A retracted entry checks for wake requests",
        "bias",
        "engine/tiered/lock.hpp",
        "check_wake_requests<Algorithm>(own, &word);",
        "",
    ),
    Rule(
        "An entrant that finds an idle bias revokes it, and does not sleep",
        "bias",
        "engine/tiered/holds.hpp",
        "  if (seen.is(tag::free) || seen.is(tag::biased)) {",
        "  if (seen.is(tag::biased)) return &owner_of(word, seen);\n  if (seen.is(tag::free)) {",
    ),
    Rule(
        "Entering a slot releases, as leaving it does",
        "bias",
        "core/thread/slot.hpp",
        "(word), arch::release);",
        "(word), word != nullptr ? arch::relaxed : arch::release);",
    ),
    Rule(
        "An expired bias is taken only after a look at its owner's slot",
        "bias",
        "engine/tiered/revoke.hpp",
        "if (owner.slot_for(&word).shows(&word)) {",
        "if (!expired && owner.slot_for(&word).shows(&word)) {",
    ),
    Rule(
        "The owner reads the epoch after it has entered its slot",
        "bias",
        "engine/tiered/lock.hpp",
        "  own.enter(&word);\n",
        "  const word_value early = own_bias<Bias>(self);\n  own.enter(&word);\n"
        "  arch::compiler_fence();\n  if (word.load() == early) return true;\n",
    ),
    Rule(
        "A bias of an old epoch is taken only after a look at its owner's slot",
        "bias",
        "engine/tiered/epoch.hpp",
        "owner->slot_for(&word).shows(&word) ||",
        "",
    ),
    Rule(
        "An owner's epoch expires only after the fence",
        "bias",
        "engine/tiered/revoke.hpp",
        "  const bool settled = settle_mark(self, owner);\n",
        "  expire_before(owner, epoch);\n  const bool settled = settle_mark(self, owner);\n",
    ),
    Rule(
        "The current epoch has not expired",
        "bias",
        "engine/tiered/epoch.hpp",
        "bias.payload() < owner",
        "bias.payload() <= owner",
    ),
    Rule(
        "A grant reads the epoch after it has entered its slot",
        "bias",
        "engine/tiered/grant.hpp",
        "  own.enter(&word);\n  const word_value bias = new_bias<Bias>(self, stamp);\n",
        "  const word_value bias = new_bias<Bias>(self, stamp);\n  own.enter(&word);\n",
    ),
    Rule(
        "A spinner cancels the wake request that it has made",
        "lock",
        "engine/tiered/ask.hpp",
        "~asker() { cancel_wake_request(); }",
        "~asker() {}",
    ),
    Rule(
        "A request for the lock never overwrites spilled levels",
        "lock",
        "engine/tiered/take.hpp",
        "role::asker || seen.flagged() ||",
        "role::asker ||",
    ),
    Rule(
        "A bias expires only once its epoch has been fenced",
        "bias",
        "policy/bias_eager.hpp",
        "epoch_of(stamp) < kind.oldest_unfenced_epoch ?",
        "true ?",
    ),
    Rule(
        "Epochs end in a bulk revoke, and do not wrap",
        "bias",
        "policy/bias_eager.hpp",
        "epoch_of(stamp) + 1 : revoked_epoch;",
        "epoch_of(stamp) + 1 : 0;",
    ),
    Rule(
        "The id of a thread that exits with a hold is not reused",
        "bias",
        "core/thread/registry.hpp",
        "holds_any ? lifecycle_state::retired : lifecycle_state::vacant",
        "lifecycle_state::vacant",
    ),
]

WAITING = [
    Rule(
        "A notification that comes first beats a timeout or an interrupt",
        "wait",
        "engine/tiered/wait.hpp",
        "notified = !try_leave_wait_set(*inflated, me_, request_.condition);",
        "notified = !try_leave_wait_set(*inflated, me_, request_.condition) && me_.is_woken();",
    ),
    Rule(
        "A notifier sees to it that the waiter is woken",
        "wait",
        "engine/tiered/succession.hpp",
        "  ensure_succession(inflated, holds(self, *inflated->word) ? &self : nullptr);",
        "  if (holds(self, *inflated->word)) ensure_succession(inflated, &self);",
    ),
    Rule(
        "A wait wakes the next entrant",
        "wait",
        "engine/tiered/wait.hpp",
        "release_and_wake(inflated, me_.self, *me_.word, Algorithm::at_rest);",
        "me_.word->release(Algorithm::at_rest);\n me_.self.thin_holds.count_unlock();",
    ),
]

CASCADES = [
    Rule(
        "A cascade does not overwrite the successor's signal",
        "wait",
        "engine/tiered/succession.hpp",
        "drop_sleeper_roles(*inflated, next);",
        "",
    ),
    Rule(
        "An entrant that was woken early stays the successor if it has become that",
        "wait",
        "engine/tiered/entrant.hpp",
        "if (!me_.is_successor()) {",
        "if (true) {",
    ),
    Rule(
        "An early wake-up never carries ownership",
        "wait",
        "engine/tiered/entrant.hpp",
        "&& compete(role::spinner)) {",
        "&& (compete(role::spinner) || true)) {",
    ),
]

GROUPS = [
    Rule(
        "A waker wakes the bit of every sleeper that it signals",
        "wait",
        "core/queue/locked_record.hpp",
        "group_bits_ |= thread.group_bit();",
        "group_bits_ = thread.group_bit();",
    ),
    Rule(
        "A sleeper in a group uses the ticket that it got under the bucket lock",
        "wait",
        "core/queue/park.hpp",
        "park_in(*group_, ticket_,",
        "park_in(*group_, group_->ticket(),",
    ),
    Rule(
        "A sleeper that leaves its group says so",
        "wait",
        "core/queue/park.hpp",
        "me.try_change_signal(wake_signal::in_group, wake_signal::parked);",
        "",
    ),
]

SHARING = [
    Rule(
        "A writer that has the monitor looks at the readers again",
        "shared",
        "engine/shared/engine.hpp",
        "(OBJMON_USUALLY(readers_of(word).load().is_at_rest()) || end_streak_or_unlock(word))",
        "true",
    ),
    Rule(
        "A writer that returns from a wait lets the readers leave first",
        "shared",
        "engine/shared/engine.hpp",
        "(void)drain_readers<Algorithm>(target, no_limit, writer_origin::entrant);",
        "",
    ),
    Rule(
        "A fenced reader looks at the word again",
        "shared",
        "engine/shared/enter.hpp",
        "if (readers_of(word).load().phase() == seen.phase()) [[likely]] {",
        "if (true) {",
    ),
    Rule(
        "No read is unfenced once bias is disabled",
        "shared",
        "engine/shared/enter.hpp",
        "OBJMON_USUALLY(word_value{self.biased_word.get()}.has_bias())) {",
        "true) {",
    ),
    Rule(
        "Only a reader with a seat uses its slot",
        "shared",
        "engine/shared/enter.hpp",
        "if (own.is_seated && slot.is_idle())",
        "if (slot.is_idle())",
    ),
    Rule(
        "A slot serves one monitor at a time",
        "shared",
        "engine/shared/enter.hpp",
        "if (own.is_seated && slot.is_idle())",
        "if (own.is_seated)",
    ),
    Rule(
        "A reader reads again past a queued writer",
        "shared",
        "engine/shared/enter.hpp",
        "return now.count() != 0; }",
        "return now.is(reader_state::open); }",
    ),
    Rule(
        "A writer believes an armed slot only after a fence",
        "shared",
        "engine/shared/scan.hpp",
        "has_seen_armed_ = has_seen_armed_ || seen.is_armed;",
        "",
    ),
    Rule(
        "A writer looks at the slot again after its fence",
        "shared",
        "engine/shared/scan.hpp",
        "    return seems_to_have_left(slot);",
        "    return true;",
    ),
    Rule(
        "A writer scans a word that another has left half closed",
        "shared",
        "engine/shared/scan.hpp",
        "if (seen.may_have_slot_readers()) {",
        "if (seen.is(reader_state::open)) {",
    ),
    Rule(
        "A reader stores its count plainly only where nobody else can change it",
        "shared",
        "engine/shared/pass.hpp",
        "if (seen.admits_writer()) [[likely]] {",
        "if (true) {",
    ),
    Rule(
        "A reader's wait joins the wait set before it releases",
        "shared",
        "engine/shared/wait.hpp",
        "  [[nodiscard]] bool join_wait_set() noexcept {\n",
        "  [[nodiscard]] bool join_wait_set() noexcept {\n leave_one_level(me_.self, *me_.word);\n locked_record early{me_.word};\n return try_join_wait_set(early, me_, request_.condition);\n",
    ),
    Rule(
        "A writer gives the monitor up before it stops",
        "shared",
        "engine/shared/drain.hpp",
        "return gate.try_exit();",
        "gate.await_exit();\n return true;",
    ),
    Rule(
        "Awaiters send every unlock to its slow path",
        "shared",
        "engine/tiered/succession.hpp",
        "is_reserved(inflated) || inflated.awaiters != 0;",
        "is_reserved(inflated);",
    ),
    Rule(
        "A writer that reads is counted once it unlocks",
        "shared",
        "engine/shared/holds.hpp",
        "next = next.with_count(hold.levels);",
        "",
    ),
    Rule(
        "An upgrader wakes the readers that are queued",
        "shared",
        "engine/shared/pass.hpp",
        "  wake_queued_readers(word);\n",
        "",
    ),
]

COROUTINES = [
    Rule(
        "An async arrival that finds the mutex free takes it, and does not queue",
        "async_mutex",
        "coroutine/async_word.hpp",
        "if (seen == unlocked) {\n        if (try_lock()) {",
        "if (false) {\n        if (try_lock()) {",
    ),
    Rule(
        "An async mutex stays locked while it passes to a waiter",
        "async_mutex",
        "coroutine/async_word.hpp",
        "bits_.exchange(locked,",
        "bits_.exchange(unlocked,",
    ),
    Rule(
        "An async unlock takes the arrivals in one step",
        "async_mutex",
        "coroutine/async_word.hpp",
        "bits_.exchange(locked, arch::acquire));",
        "bits_.load(arch::acquire)); bits_.store(locked, arch::relaxed);",
    ),
    Rule(
        "Async arrivals are served oldest first",
        "async_mutex",
        "coroutine/async_word.hpp",
        "    oldest->next = later;\n    resume_owner(*oldest);",
        "    oldest->next = later;\n    if (later) { oldest->next = later->next; later->next = oldest; oldest = later; }\n    resume_owner(*oldest);",
    ),
    Rule(
        "An async unlock does not touch the mutex after it has passed it on",
        "async_mutex",
        "coroutine/async_word.hpp",
        "resume_owner(*oldest);",
        "resume_owner(*oldest); (void)bits_.load(arch::relaxed);",
    ),
]

MOVES = [
    Rule(
        "A blocked mutator looks again once it has its bucket",
        "move",
        "core/queue/locked_record.hpp",
        "if (blocked.pending_monitor.get() == word)",
        # It would go on to use a record that is not there, and a crash is no verdict.
        "if (home.first.get() == nullptr) platform::abort(); else",
    ),
    Rule(
        "A sleeper reads a word that may move only under its bucket lock",
        "move",
        "engine/tiered/sleeper.hpp",
        "const locked_record keeps_it_still{me_.self};",
        "",
    ),
    Rule(
        "A spin policy reads a word that may move only under its bucket lock",
        "move",
        "core/spin/state.hpp",
        "const detail::locked_record keeps_it_still{self};",
        "",
    ),
    Rule(
        "A move takes the wake request to the new slot",
        "move",
        "runtime/relocation.hpp",
        "request_wake(*inflated_, *holder_);",
        "",
    ),
    Rule(
        "A move makes the wake-up that an unlock will miss",
        "move",
        "runtime/relocation.hpp",
        "if (owes_wake_up_) {",
        "if (false) {",
    ),
    Rule(
        "A move binds a condition to the new bucket",
        "move",
        "core/queue/wait_set.hpp",
        "home_.store(&locked, arch::relaxed);",
        "home_.store(nullptr, arch::relaxed);",
    ),
    Rule(
        "A move counts awaiters in the new bucket",
        "move",
        "core/queue/locked_record.hpp",
        "bucket_.awaiters.set(bucket_.awaiters.get() + moved.awaiters);",
        "",
    ),
    Rule(
        "A move takes sleepers out of the old bucket's group",
        "move",
        "runtime/relocation.hpp",
        "if (group_bits_ != 0) {",
        "if (false) {",
    ),
    Rule(
        "A move takes the levels out of the holder's slot",
        "move",
        "runtime/relocation.hpp",
        "const std::uint32_t levels = own.levels();",
        "const std::uint32_t levels = 0;",
    ),
    Rule(
        "A move leaves the holder's slot taken",
        "move",
        "runtime/relocation.hpp",
        "own.enter(&holder_->runtime.moved_away);",
        "own.clear();",
    ),
    Rule(
        "A second move keeps the first address in its note",
        "move",
        "runtime/relocation.hpp",
        "note = *earlier;",
        "",
    ),
    Rule(
        "A move refuses a holder that is running",
        "move",
        "runtime/relocation.hpp",
        "if (!is_holder_stopped(*world, value)) {",
        "if (false) {",
    ),
    Rule(
        "A move looks again at the word of a holder that has exited",
        "move",
        "runtime/relocation.hpp",
        " && from_.word->load() == seen",
        "",
    ),
    Rule(
        "A thread that leaves a region catches up with moves",
        "move",
        "runtime/transitions.hpp",
        "self.runtime.detours.get() == 0",
        "(self.runtime.detours.get() & mutator_state::must_fence) == 0",
    ),
    Rule(
        "A blocked call follows its monitor",
        "move",
        "runtime/catch_up.hpp",
        "if (each->address == from) {",
        "if (false) {",
    ),
]

HANDSHAKES = [
    Rule(
        "A handshake inside a stop keeps its target in its scope",
        "safepoint",
        "runtime/mutator.hpp",
        "self.runtime.pins != 0",
        "false",
    ),
    Rule(
        "Handshakes with one target take turns",
        "safepoint",
        "runtime/handshake.hpp",
        "return one.involves(other.self) || one.involves(other.target);",
        "return one.involves(other.self) || one.self == other.target;",
    ),
    Rule(
        "Mutual handshakes take turns",
        "safepoint",
        "runtime/handshake.hpp",
        "return one.involves(other.self) || one.involves(other.target);",
        "return one.target == other.target;",
    ),
    Rule(
        "A handshake waits for its target to stop",
        "safepoint",
        "runtime/handshake.hpp",
        "has_requested_ && await_arrival();",
        "has_requested_;",
    ),
    Rule(
        "A handshake keeps safepoints out of its function",
        "safepoint",
        "runtime/handshake.hpp",
        "  return run_if(target.is_stopped());",
        "  const safe_region region;\n  return run_if(target.is_stopped());",
    ),
    Rule(
        "A requester that has to stop leaves the queue first",
        "safepoint",
        "runtime/handshake.hpp",
        "      leave_queue();\n      run_or_stop(self);",
        "      run_or_stop(self);\n      leave_queue();",
    ),
    Rule(
        "The end of a handshake leaves other requests standing",
        "safepoint",
        "runtime/handshake.hpp",
        "requests & ~mutator_state::in_handshake",
        "0",
    ),
    Rule(
        "The end of a handshake wakes the next",
        "safepoint",
        "runtime/handshake.hpp",
        "world.wake(*each->self);",
        "",
    ),
    Rule(
        "A mutator cannot leave its scope during a handshake",
        "safepoint",
        "runtime/mutator.hpp",
        "if (self.runtime.is_leaving_scope) {",
        "if (false) {",
    ),
    Rule(
        "The end of a handshake wakes a target that is leaving",
        "safepoint",
        "runtime/handshake.hpp",
        "is_resumed || target->runtime.is_leaving_scope",
        "is_resumed",
    ),
]

RULES = SUCCESSION + FAIRNESS + LEASES + REMADE + RECURSION + BIAS + WAITING + CASCADES + GROUPS
RULES += SHARING + COROUTINES + MOVES + HANDSHAKES
