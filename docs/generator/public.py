"""Decides which names the reference shows, and finds those that lack a page or a comment."""

import re
from fnmatch import fnmatchcase

from contents import INTERNAL_NAMESPACES, PAGES
from names import look_up

LISTED = {word for page in PAGES for word in page.names.split()}

# What a policy has besides the members that the concepts in namespace hook describe.
POLICY_PLUMBING = {"family", "check_parameters", "before_lock", "after_lock", "before_unlock"}


def configuration_macros(sources):
    """Those that the headers test and never define."""
    text = "\n".join(sources.values())
    conditions = "\n".join(re.findall(r"^ *# *(?:el)?if.*", text, re.MULTILINE))
    defined = re.findall(r"^ *# *define (\w+)", text, re.MULTILINE)
    return set(re.findall(r"\bOBJMON_\w+", conditions)) - set(defined)


def is_public(name):
    if name.kind == "define":
        return name.path in LISTED and bool(name.comment)
    if name.kind == "namespace" or name.path.split("::")[0] in INTERNAL_NAMESPACES:
        return name.path in LISTED
    return True


def public_entries(names):
    """Maps each public path to its declarations, in an order that no move of a file changes."""
    entries = {}
    for name in sorted(names, key=lambda name: (name.path, not name.comment, name.declaration)):
        if is_public(name):
            entries.setdefault(name.path, []).append(name)
        if name.scope == "ports":
            name.members, name.bases = [], []  # platform_port describes them.
    return entries


def paths_on(page, entries):
    paths = []
    for word in page.names.split():
        if "*" in word:
            paths += [path for path in entries if fnmatchcase(path, word) and path not in LISTED]
        elif word in entries:
            paths.append(word)
    return paths


def is_policy(name, entries):
    bases = filter(None, (look_up(base, name.scope, entries) for base in name.bases))
    has_family = any(member.last == "family" for member in name.members)
    return has_family or any(is_policy(entries[base][0], entries) for base in bases)


def is_covered(member, owner, entries):
    """Whether a comment, its own or another's, describes this member."""
    word = member.last
    if any(overload.comment for overload in owner.members if overload.last == word):
        return True
    if word in (owner.last, f"~{owner.last}", "operator="):
        return True
    if word == "on":  # An observer's: the event describes it.
        return True
    if is_policy(owner, entries) and (word in POLICY_PLUMBING or f"hook::{word}" in entries):
        return True
    around = " ".join(name.comment for name in [owner, *entries.get(owner.scope, [])])
    return member.kind in ("enumerator", "variable") and f"`{word}`" in around


def uncommented_members(owner, entries):
    for member in owner.members:
        if not is_covered(member, owner, entries):
            yield member.path
        yield from uncommented_members(member, entries)


def faults_of(entries, sources):
    placed = {path for page in PAGES for path in paths_on(page, entries)}
    for path in sorted({*entries, *configuration_macros(sources)} - placed):
        yield f"{path} is public, but is on no page of docs/generator/contents.py"
    for word in sorted(LISTED - set(entries)):
        if "*" not in word:
            yield f"{word} is in docs/generator/contents.py, but has no commented declaration"
    for path, declarations in entries.items():
        first = declarations[0]
        lacking = [] if first.comment else [path]
        for each in dict.fromkeys([*lacking, *uncommented_members(first, entries)]):
            yield f"{each} is public, but has no /// comment"
