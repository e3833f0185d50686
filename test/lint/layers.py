"""Checks that each header includes only its own layer and those before it."""

import os
import re
from collections import Counter
from pathlib import Path

from common import LIBRARY, check_all, headers

# A name stands for NAME.hpp and for the files in NAME/, but for folders that are named themselves.
# Folders on one line must not include each other, unless they are joined by a plus. Any other name
# is an optional part, which may include every layer and other optional parts.
LAYERS = [
    ["arch"],
    ["util"],
    ["platform+platform/posix+platform/linux+platform/windows+platform/rtos"],
    ["symbols"],
    ["core"],
    ["core/parts"],
    ["core/thread"],
    ["core/process"],
    ["tables"],
    ["core/queue"],
    ["core/spin"],
    ["engine"],
    ["engine/tiered", "engine/inherit"],
    ["engine/shared"],
    ["policy"],
    ["ranks"],
    ["profile", "order"],
    ["monitor+condition+this_context"],
    ["lockers"],
    ["objmon"],
]

MOST_FILES_IN_A_FOLDER = 15

PLACES = {
    name: (index, group)
    for index, layer in enumerate(LAYERS)
    for group in layer
    for name in group.split("+")
}


def place_of(header):
    """Its layer's index, and its group within that layer."""
    names = [header.parent.as_posix(), Path(header.parts[0]).stem]
    return next((PLACES[name] for name in names if name in PLACES), (len(LAYERS), "optional"))


def included_by(header):
    text = (LIBRARY / header).read_text()
    for quote, name in re.findall(r'^\s*#\s*include\s*([<"])(.+?)[>"]', text, re.MULTILINE):
        if name.startswith("objmon/"):
            yield Path(name).relative_to("objmon")
        elif quote == '"':
            yield Path(os.path.normpath(header.parent / name))


def check(header):
    own = place_of(header)
    faults = [
        f"{header} includes {included}, which is not in an earlier layer"
        for included in included_by(header)
        if place_of(included) != own and place_of(included)[0] >= own[0]
    ]
    if len(header.parts) > 2 and header.parent.as_posix() not in PLACES:
        faults.append(f"{header.parent} is in no layer: add it to LAYERS")
    if folder_sizes[header.parent] > MOST_FILES_IN_A_FOLDER:
        faults.append(f"{header} is in a folder of over {MOST_FILES_IN_A_FOLDER} headers")
    return "\n".join(faults)


folder_sizes = Counter(header.parent for header in headers())
check_all("layers", check, headers())
