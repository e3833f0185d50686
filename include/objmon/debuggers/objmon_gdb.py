"""Prints objmon's monitors in gdb. Load it with `source objmon_gdb.py`.

It only reads memory, so it serves for core files too. The program needs full debug information.
"""

import gdb
import gdb.printing

FREE, THIN = 0, 1
FLAG = 8
MAX_PAYLOAD = 0xFFF
IN_SLOT, COUNTED = 0, 1
MAX_COUNT = 0xFFFF
SHARE_CODE_BITS = 18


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


def all_contexts():
    issued = contents(process_state()["contexts"]["issued_"])
    return [find_context(number) for number in range(1, issued + 1)]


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
        if int(node) != int(record["draining"]):
            places.append(str(node["where"]))
        node = node.dereference().cast(link)["ring_next"]
    waiters = sum(place.endswith("wait_set") for place in places)
    return len(places) - waiters, waiters


def listed_levels(table, address, inherits=False):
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
    if levels == MAX_PAYLOAD:
        levels = listed_levels(owner["spilled_levels"], address)
    return 1 + levels


def thread_label(context):
    name = context["runtime"]["name"]["letters_"]
    label = f"thread {int(context['id'])}"
    # gdb's own quoting keeps the name on one line.
    text = name[0].address.format_string(address=False) if int(name[0]) != 0 else ""
    return f"{label} {text}".strip()


def describe_inheriting(address):
    """The word is the kernel's, so only the holder's own table tells."""
    for context in all_contexts():
        if depth := listed_levels(context["spilled_levels"], address, inherits=True):
            return f"locked, owner {thread_label(context)}, depth {depth}"
    return "unlocked"


def epoch_of(bits):
    return bits >> 16 & 0x3FF


def listed_share(table, address):
    """Gives the code and the epoch of a context's shared hold. The code is zero for none."""
    for slot in elements(table["slots_"]):
        if contents(slot["word_"]) == address and (code := contents(slot["hold_"])):
            return code, epoch_of(contents(slot["pass_"]))
    epoch, code = divmod(listed_levels(table["spilled_"], address), 1 << SHARE_CODE_BITS)
    return code, epoch


class ReaderWord:
    """The second word of a monitor that has a shared mode."""

    def __init__(self, word):
        self.address, self.bits = int(word.address), contents(word["readers"])
        self.state = ["closed", "open", "closing", "awaited"][self.bits >> 27 & 3]

    def is_read_by(self, context):
        """False too for a hold that is left over from an earlier monitor at this address."""
        table = context["reader"]["table_"]
        code, epoch = listed_share(table, self.address) if int(table) != 0 else (0, 0)
        if code == 0 or epoch != epoch_of(self.bits):
            return False
        if code >> 16 == IN_SLOT:
            return self.state in ("open", "closing")
        return code >> 16 == COUNTED and self.bits & MAX_COUNT != 0

    def readers(self):
        return [thread_label(each) for each in all_contexts() if self.is_read_by(each)]


class MonitorPrinter:
    def __init__(self, monitor):
        self.monitor = monitor

    def to_string(self):
        word = self.monitor["word_"]
        address = int(word.address)
        bits = int(pointer_to("unsigned int", address).dereference())
        if "queue::priority_inherit" in str(self.monitor.type.strip_typedefs()):
            return describe_inheriting(address)
        state = ["unlocked", "thin", "biased", "biased"][bits & 3]
        details = []
        shared = ReaderWord(word) if word.type.sizeof > 4 else None
        if bits & 3 != FREE:
            owner = find_context(bits >> 16)
            if owner is None:
                return f"not a valid monitor: {bits:#010x}"
            depth = depth_of(owner, address, bits)
            role = "upgrader" if shared and shared.state == "open" and depth != 0 else "owner"
            details += [f"{role} {thread_label(owner)}", f"depth {depth}"]
        if shared:
            readers = shared.readers()
            state = "shared" if readers and bits & 3 == FREE else state
            details += [f"shared mode {shared.state}", f"readers [{', '.join(readers)}]"]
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
