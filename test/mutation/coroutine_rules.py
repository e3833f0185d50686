"""The rules of the async mutex, each as the fields of a Rule in rules.py."""

WORD = "coroutine/async_word.hpp"

COROUTINE_RULES = [
    (
        "An async arrival that finds the mutex free takes it, and does not queue",
        "async_mutex",
        WORD,
        "if (seen == unlocked) {\n        if (try_lock()) {",
        "if (false) {\n        if (try_lock()) {",
    ),
    (
        "An async mutex stays locked while it passes to a waiter",
        "async_mutex",
        WORD,
        "bits_.exchange(locked,",
        "bits_.exchange(unlocked,",
    ),
    (
        "An async unlock takes the arrivals in one step",
        "async_mutex",
        WORD,
        "bits_.exchange(locked, arch::acquire));",
        "bits_.load(arch::acquire)); bits_.store(locked, arch::relaxed);",
    ),
    (
        "Async arrivals are served oldest first",
        "async_mutex",
        WORD,
        "    oldest->next = later;\n    resume_owner(*oldest);",
        "    oldest->next = later;\n"
        "    if (later) { oldest->next = later->next; later->next = oldest; oldest = later; }\n"
        "    resume_owner(*oldest);",
    ),
    (
        "An async unlock does not touch the mutex after it has passed it on",
        "async_mutex",
        WORD,
        "resume_owner(*oldest);",
        "resume_owner(*oldest); (void)bits_.load(arch::relaxed);",
    ),
]
