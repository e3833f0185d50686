"""Why some mutants outlive the models.

Each entry is (start of the path, words of the mutant, reason), and the first that fits applies.
"""

NO_MODEL = "No model runs this file: "
PLAIN_DATA = "It orders a node's plain data, which only ThreadSanitizer checks."

REASONS = [
    (
        "core/process/fence.hpp",
        "fences.load(arch::acquire)",
        "The one value that needs the acquire is followed by a full fence, which gives it too.",
    ),
    ("core/queue/locked_record.hpp", "signal.exchange", PLAIN_DATA),
    ("core/queue/wait_node.hpp", "signal.load", PLAIN_DATA),
    ("core/parts/reader_slot.hpp", "(void)hold_.load", "The models' thread exit orders it too."),
    ("core/process/bucket.hpp", "", "The models have too few threads for their bucket to spread."),
    (
        "engine/shared/",
        "is_awaited.exchange",
        "It only makes a writer's wake-up prompt. The writer's timer ends the sleep anyway.",
    ),
    ("util/create_once.hpp", "cached.", "Only ports and diagnostics use the cache."),
    ("util/create_once.hpp", "acq_rel to release", "A success has read null, which publishes nothing."),
    ("tracy.hpp", "", NO_MODEL + "it orders two stores for the child of a fork."),
    (
        "core/queue/wait_set.hpp",
        "compare_exchange_strong(bound",
        "It orders two monitors in different buckets, and the models have one bucket.",
    ),
    (
        "policy/ordering.hpp",
        "after_lock",
        "The full fence before the lock already acquires for all of the user's earlier loads.",
    ),
    ("platform/address_wait.hpp", "", None),  # Modelled, unlike the rest of its directory.
    ("platform/", "", NO_MODEL + "the models have a port of their own."),
    ("diagnostics/", "", NO_MODEL + "it publishes an object once."),
    ("core/parts/foreign_locks.hpp", "", NO_MODEL + "it is a sequence lock that only snapshots read."),
    ("boost_fiber.hpp", "", NO_MODEL + "it hands a parked fiber to its own thread."),
    ("raw_monitor.hpp", "", NO_MODEL + "it publishes the end of the start-up phase."),
    ("runtime/raw_table.hpp", "", NO_MODEL + "it publishes a chunk of entries once."),
]
