"""Checks that each header includes only its own layer and those before it."""

import os
import re
from pathlib import Path

from common import LIBRARY, check_all, headers

# A name stands for NAME.hpp and for everything under NAME/. Any other name is an optional part,
# which may include every layer and other optional parts.
LAYERS = [
    {"arch"},
    {"platform"},
    {"core"},
    {"policy"},
    {"monitor", "condition", "this_context"},
    {"lockers"},
    {"objmon"},
]


def layer(header):
    name = Path(header.parts[0]).stem
    return next((index for index, names in enumerate(LAYERS) if name in names), len(LAYERS))


def included_by(header):
    text = (LIBRARY / header).read_text()
    for quote, name in re.findall(r'^\s*#\s*include\s*([<"])(.+?)[>"]', text, re.MULTILINE):
        if name.startswith("objmon/"):
            yield Path(name).relative_to("objmon")
        elif quote == '"':
            yield Path(os.path.normpath(header.parent / name))


def check(header):
    return "\n".join(
        f"{header} includes {included}, which is in a later layer"
        for included in included_by(header)
        if layer(included) > layer(header)
    )


check_all("layers", check, headers())
