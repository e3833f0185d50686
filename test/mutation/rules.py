"""The rules that the protocol rests on, each with an edit that breaks it."""

from collections import namedtuple

# `models` names the file of models that has to catch it.
Rule = namedtuple("Rule", "title models file old new")

SUCCESSION = [
    Rule(
        "An entrant that gives up wakes the next",
        "lock",
        "core/succession.hpp",
        "attend(inflated, has_lock ? &entrant.self : nullptr);",
        "has_lock ? attend(inflated, &entrant.self) : publish_reservation(*inflated);",
    ),
    Rule(
        "An entrant that wins charges its own unlock with waking the next",
        "lock",
        "core/succession.hpp",
        "attend(inflated, has_lock ? &entrant.self : nullptr);",
        "has_lock ? publish_reservation(*inflated) : attend(inflated, nullptr);",
    ),
    Rule(
        "A sleeper's first sleep is bounded",
        "lock",
        "core/entrant.hpp",
        "unconfirmed_sleep = millisecond;",
        "unconfirmed_sleep = forever;",
    ),
    Rule(
        "A successor that goes back to sleep has a bounded sleep and a fence of its own",
        "lock",
        "core/entrant.hpp",
        "      resign();\n",
        "      resign();\n unconfirmed_ = nullptr;\n",
    ),
    Rule(
        "A sleeper looks at the holder again after its fence",
        "lock",
        "core/entrant.hpp",
        "    elect_if_holder_has_left();\n    if (fenced) {",
        "    if (fenced) {",
    ),
    Rule(
        "A sleeper whose fence is refused keeps looking",
        "lock",
        "core/entrant.hpp",
        "if (fenced) {",
        "if (true) {",
    ),
    Rule(
        "A wake-up never carries ownership",
        "lock",
        "core/entrant.hpp",
        "me_.is_called() && compete(standing::successor));",
        "me_.is_called() && (compete(standing::successor) || true));",
    ),
    Rule(
        "Each monitor in a bucket has its own successor",
        "lock",
        "core/succession.hpp",
        "if (inflated->successor != nullptr) {",
        "if (inflated->successor != nullptr || bucket_for(nullptr).first.get()->successor) {",
    ),
    Rule(
        "Wake requests that share a slot are counted",
        "lock",
        "core/succession.hpp",
        "wake_requests.fetch_sub(1, arch::relaxed);",
        "wake_requests.store(inflated.charged->slots[0].wake_requests.load(arch::relaxed)"
        " & slot::must_fence, arch::relaxed);",
    ),
    Rule(
        "An unlock does not touch the monitor after its release",
        "lock",
        "core/unlock.hpp",
        "    word.release(next);\n",
        "    word.release(next);\n (void)word.load();\n",
    ),
]

FAIRNESS = [
    Rule(
        "A strict queue unlocks by compare-and-swap",
        "lock",
        "core/unlock.hpp",
        "if constexpr (Algorithm::strict) {",
        "if constexpr (false) {",
    ),
    Rule(
        "A newcomer keeps off a reserved lock",
        "lock",
        "core/take.hpp",
        "if (seen.reserved() && who",
        "if (false && who",
    ),
    Rule(
        "An unlock keeps the reservation",
        "lock",
        "core/unlock.hpp",
        "at_rest.with_reserved(inflated.exists() && is_reserved(*inflated))",
        "at_rest",
    ),
    Rule(
        "An entrant out of patience reserves the lock",
        "lock",
        "core/entrant.hpp",
        "inflated->claimant = &me_;",
        "",
    ),
    Rule(
        "An entrant leaves the queue before it stops for a safepoint",
        "safepoint",
        "core/entrant.hpp",
        "  void sit_out_safepoint() noexcept {\n",
        "  void sit_out_safepoint() noexcept {\n gate_.await_exit();\n return;\n",
    ),
    Rule(
        "An entrant that only ever wakes during a stop reserves the lock",
        "safepoint",
        "core/entrant.hpp",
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
        "core/lease.hpp",
        "idle < late_waker::lease_of(*late) ||",
        "",
    ),
    Rule(
        "A running thread passes over a claimant whose lease has lapsed",
        "lock",
        "core/lease.hpp",
        "(void)pass_over_if_idle(inflated);",
        "",
    ),
    Rule(
        "A claimant that is passed over loses its claim",
        "lock",
        "core/lease.hpp",
        "drop_claim(*inflated, *late);",
        "",
    ),
    Rule(
        "A sleeper takes over from a successor that does not run",
        "lock",
        "core/entrant.hpp",
        "if (pass_over_if_idle(inflated, earlier(successor_check_, sleepers_lease))) {",
        "if (false) {",
    ),
    Rule(
        "A sleeper takes over a wake request that has yet to be confirmed",
        "lock",
        "core/entrant.hpp",
        "if (inflated->confirmer != nullptr) {",
        "if (false) {",
    ),
    Rule(
        "A thread that was passed over rejoins the queue",
        "lock",
        "core/entrant.hpp",
        "(Algorithm::has_lease || platform::limits.runtimes) &&",
        "false &&",
    ),
    Rule(
        "An election wakes the sleepers that have no timer",
        "wait",
        "core/succession.hpp",
        "inflated.nudge_untimed();",
        "",
    ),
]

REMADE = [
    Rule(
        "A stale slot is no re-entry",
        "lock",
        "core/lock.hpp",
        " && OBJMON_USUALLY(seen.owner() == self.id)",
        "",
    ),
    Rule(
        "A stale slot is no hold",
        "lock",
        "core/unlock.hpp",
        "word.load().owner() != self.id",
        "false",
    ),
    Rule(
        "A thin entry first clears a stale slot",
        "lock",
        "core/lock.hpp",
        "OBJMON_USUALLY(!own.holds(&word)) && ",
        "",
    ),
]

RECURSION = [
    Rule(
        "A first re-entry is only for the holder",
        "lock",
        "core/lock.hpp",
        "word.load() != word_value{self.thin_word}",
        "!word.load().is(tag::thin)",
    ),
    Rule(
        "A first re-entry does not displace another hold from the slot",
        "lock",
        "core/lock.hpp",
        "!own.is_vacant() || ",
        "",
    ),
    Rule(
        "A re-entry keeps a spilled depth out of the slot",
        "lock",
        "core/lock.hpp",
        "word.load() != word_value{self.thin_word}",
        "word.load().with_note(false).with_payload(0) != word_value{self.thin_word}",
    ),
    Rule(
        "A thin hold leaves the slot with its last re-entry",
        "lock",
        "core/slot.hpp",
        "      reset();\n",
        "      count_.store(0, arch::relaxed);\n",
    ),
]

BIAS = [
    Rule(
        "A revoker marks, scans and takes under the bucket lock",
        "bias",
        "core/revoke.hpp",
        "const locked_record only_revoker{&word};",
        "",
    ),
    Rule(
        "A revoker that finds the monitor held leaves its mark",
        "bias",
        "core/revoke.hpp",
        "seen.with_note(true)",
        "seen.with_tag(tag::biased)",
    ),
    Rule(
        "A mark is noted as settled only if it is",
        "bias",
        "core/revoke.hpp",
        "if (settled && !seen.noted()) {",
        "if (!seen.noted()) {",
    ),
    Rule(
        "An unsettled mark takes nothing",
        "bias",
        "core/revoke.hpp",
        "if (!settled) {",
        "if (false) {",
    ),
    Rule(
        "Re-entry on a marked word looks in the caller's own slot",
        "bias",
        "core/holds.hpp",
        "|| self.slot_for(word).holds(word));",
        "|| (seen.is(tag::biased) && self.slot_for(word).holds(word)));",
    ),
    Rule(
        "A biased entry does not displace another hold from the slot",
        "bias",
        "core/lock.hpp",
        "OBJMON_USUALLY(own.is_vacant())",
        "(self.id != 0 && !own.holds(&word))",
    ),
    Rule(
        "A grant does not displace another hold from the slot",
        "bias",
        "core/grant.hpp",
        "!own.is_vacant() || ",
        "",
    ),
    Rule(
        "A wait makes its hold thin before it empties the slot",
        "wait",
        "core/holds.hpp",
        "own.holds(&word)) {\n    bool was_unmarked",
        "own.holds(&word)) {\n own.clear();\n bool was_unmarked",
    ),
    Rule(
        "A retracted entry checks for wake requests",
        "bias",
        "core/lock.hpp",
        "check_wake_requests<Algorithm>(own, &word);",
        "",
    ),
    Rule(
        "An entrant that finds an idle bias revokes it, and does not sleep",
        "bias",
        "core/holds.hpp",
        "  if (seen.is(tag::free) || seen.is(tag::biased)) {",
        "  if (seen.is(tag::biased)) return &owner_of(word, seen);\n  if (seen.is(tag::free)) {",
    ),
    Rule(
        "Entering a slot releases, as leaving it does",
        "bias",
        "core/slot.hpp",
        "(word), arch::release);",
        "(word), word != nullptr ? arch::relaxed : arch::release);",
    ),
    Rule(
        "An expired bias is taken only after a look at its owner's slot",
        "bias",
        "core/revoke.hpp",
        "if (owner.slot_for(&word).shows(&word)) {",
        "if (!expired && owner.slot_for(&word).shows(&word)) {",
    ),
    Rule(
        "The owner reads the epoch after it has entered its slot",
        "bias",
        "core/lock.hpp",
        "  own.enter(&word);\n",
        "  const word_value early = own_bias<Bias>(self);\n  own.enter(&word);\n"
        "  arch::compiler_fence();\n  if (word.load() == early) return true;\n",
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
        "core/registry.hpp",
        "holds_any ? tenancy::retired : tenancy::vacant",
        "tenancy::vacant",
    ),
]

WAITING = [
    Rule(
        "A notification that comes first beats a timeout or an interrupt",
        "wait",
        "core/wait.hpp",
        "bool notified = true;",
        "bool notified = me_.is_called();",
    ),
    Rule(
        "A notifier sees to it that the waiter is woken",
        "wait",
        "core/notify.hpp",
        "  attend(inflated, holder);\n",
        "  if (holder != nullptr) attend(inflated, holder);\n",
    ),
    Rule(
        "A wait wakes the next entrant",
        "wait",
        "core/wait.hpp",
        "release_and_elect(inflated, me_.self, me_.word, Algorithm::at_rest);",
        "me_.word.release(Algorithm::at_rest);\n me_.self.thin_holds.count_unlock();",
    ),
]

WAKING_AHEAD = [
    Rule(
        "A nudge does not replace an election",
        "wait",
        "core/succession.hpp",
        "end_sleepers_posts(inflated, next);",
        "",
    ),
    Rule(
        "An entrant that answers a nudge keeps an election that came since",
        "wait",
        "core/entrant.hpp",
        "if (!me_.is_called()) {",
        "if (true) {",
    ),
    Rule(
        "A nudge never carries ownership",
        "wait",
        "core/entrant.hpp",
        "&& compete(standing::spinner)) {",
        "&& (compete(standing::spinner) || true)) {",
    ),
]

RULES = SUCCESSION + FAIRNESS + LEASES + REMADE + RECURSION + BIAS + WAITING + WAKING_AHEAD
