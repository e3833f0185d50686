"""Prints objmon's monitors in gdb. Load it with `source objmon_gdb.py`.

It only reads memory, so it serves for core files too. The program needs full debug information.
"""

import gdb
import gdb.printing

FREE, THIN = 0, 1
FLAG = 8
MAX_PAYLOAD = 0xFFF


def contents(atomic):
    """The number or address in an atomic, whichever library's it is."""
    width = {4: "unsigned int", 8: "unsigned long long"}[atomic.type.sizeof]
    return int(atomic.address.cast(gdb.lookup_type(width).pointer()).dereference())


def pointer_to(name, address):
    return gdb.Value(address).cast(gdb.lookup_type(name).pointer())


def elements(array):
    first, last = array.type.strip_typedefs().range()
    return [array[index] for index in range(first, last + 1)]


def process_state():
    """Every module's record starts with the root, whose pointer to the state is 8 bytes in."""
    state = gdb.parse_and_eval("*(void**)(*(char**)&objmon_module + 8)")
    return pointer_to("objmon::detail::process_state", int(state))


def find_context(number):
    registry = process_state()["contexts"]
    if not 0 < number <= contents(registry["issued_"]):
        return None
    chunk, index = divmod(number - 1, int(registry["per_chunk"]))
    return registry["chunks_"][chunk][index]


def index_of(address, count):
    product = address * 0x9E3779B97F4A7C15 % 2**64
    return ((product ^ product >> 32) * 0x9E3779B1 % 2**32) * count >> 32


def find_record(address):
    buckets = elements(process_state()["buckets"])
    bucket = buckets[index_of(address, len(buckets))]
    chains = [bucket["first"]]
    if more := contents(bucket["more"]):
        ways = elements(pointer_to("objmon::detail::bucket::spread_chains", more)["chains"])
        chains.append(ways[index_of(address, len(buckets) * len(ways)) % len(ways)])
    for chain in chains:
        record = pointer_to("objmon::detail::record", contents(chain))
        while int(record) != 0:
            if int(record["word"]) == address:
                return record
            record = record["next_in_bucket"]
    return None


def count_places(record):
    """Gives the numbers of entrants and of waiters."""
    places = []
    link = gdb.lookup_type("objmon::detail::ring_link<objmon::detail::wait_node>")
    node = record["nodes"]["front_"]
    # A program that was stopped in the middle of a change may have a broken ring.
    seen = set()
    while int(node) != 0 and int(node) not in seen:
        seen.add(int(node))
        places.append(str(node["where"]))
        node = node.dereference().cast(link)["ring_next"]
    waiters = sum(place.endswith("wait_set") for place in places)
    return len(places) - waiters, waiters


def listed_levels(context, address, inherits=False):
    table = context["spilled_levels"]
    entries = (table["entries_"][index] for index in range(int(table["capacity_"])))
    for entry in entries:
        if int(entry["word"]) == address and bool(entry["inherits"]) == inherits:
            return int(entry["levels"])
    return 0


def depth_of(owner, address, bits):
    for slot in elements(owner["slots"]):
        if contents(slot["entry_"]) == address:
            return 1 + contents(slot["count_"]) // 2
    if bits & 3 != THIN:
        return 0
    levels = bits >> 4 & MAX_PAYLOAD if bits & FLAG else 0
    return 1 + (listed_levels(owner, address) if levels == MAX_PAYLOAD else levels)


def thread_label(context):
    name = context["runtime"]["name"]["letters_"]
    label = f"thread {int(context['id'])}"
    # gdb's own quoting keeps the name on one line.
    text = name[0].address.format_string(address=False) if int(name[0]) != 0 else ""
    return f"{label} {text}".strip()


def describe_inheriting(address):
    """The word is the kernel's, so only the holder's own table tells."""
    for number in range(1, contents(process_state()["contexts"]["issued_"]) + 1):
        context = find_context(number)
        if depth := listed_levels(context, address, inherits=True):
            return f"locked, owner {thread_label(context)}, depth {depth}"
    return "unlocked"


class MonitorPrinter:
    def __init__(self, monitor):
        self.monitor = monitor

    def to_string(self):
        word = self.monitor["word_"]
        address, bits = int(word.address), contents(word)
        if "queue::priority_inherit" in str(self.monitor.type.strip_typedefs()):
            return describe_inheriting(address)
        state = ["unlocked", "thin", "biased", "biased"][bits & 3]
        details = []
        if bits & 3 != FREE:
            owner = find_context(bits >> 16)
            if owner is None:
                return f"not a valid monitor: {bits:#010x}"
            depth = depth_of(owner, address, bits)
            details += [f"owner {thread_label(owner)}", f"depth {depth}"]
        record = find_record(address)
        if record is not None:
            state = state if str(record["cause"]).endswith("none") else "inflated"
            details += ["entrants {}, waiters {}".format(*count_places(record))]
        if self.monitor["storage_"].type.sizeof > 1:
            state = "inflated"
        return ", ".join([state, *details])


printers = gdb.printing.RegexpCollectionPrettyPrinter("objmon")
printers.add_printer("monitor", r"^objmon::basic_object_monitor<.*>$", MonitorPrinter)
gdb.printing.register_pretty_printer(gdb.current_objfile(), printers, replace=True)
