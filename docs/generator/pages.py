"""Lays the public names out as pages of Markdown."""

import re
import subprocess

from contents import PAGES
from names import look_up
from public import paths_on

NOTICE = "<!-- Generated from the headers' comments by ./dev docs. Do not edit. -->"
CODE_BLOCK = re.compile(r"(?<=```cpp\n).*?(?=\n```)", re.DOTALL)

# Terms of the glossary that are too common, or have too many senses, to link every time.
UNLINKED_TERMS = {"monitor", "policy", "hold", "spin", "poll", "locker", "port", "waiter"}


def anchor_of(heading):
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def code(declarations):
    return "```cpp\n" + "\n".join(declarations) + "\n```"


def has_heading(member):
    """Any other member is an item of a list."""
    return member.kind in ("function", "friend")


def overloads_of(owner):
    """Maps each commented member's path to all the declarations of that name."""
    groups = {}
    for member in owner.members:
        if not member.declaration.endswith("delete;"):
            groups.setdefault(member.path, []).append(member)
    return {path: group for path, group in groups.items() if any(each.comment for each in group)}


class Writer:
    def __init__(self, entries, glossary):
        self.entries = entries
        self.terms = [term.lower() for term in re.findall(r"^### (.*)", glossary, re.MULTILINE)]
        self.terms = sorted(set(self.terms) - UNLINKED_TERMS, key=lambda term: (-len(term), term))
        self.places = {}  # path: (file, anchor)
        self.first_heir = {}  # (class in detail, member): where that member is described
        self.file = None
        self.linked = set()  # Each target is linked once in an entry.
        for page in PAGES:
            for path in paths_on(page, entries):
                self.places[path] = (page.file, anchor_of(path))
                described = overloads_of(entries[path][0])
                for member in entries[path][0].members:
                    is_apart = has_heading(member) and member.path in described
                    heading = member.path if is_apart else path
                    self.places[member.path] = (page.file, anchor_of(heading))

    def link(self, text, path):
        file, anchor = self.places[path]
        return f"[{text}]({'' if file == self.file else file}#{anchor})"

    def link_name(self, span, scope):
        path = look_up(span.strip("`"), scope, self.places)
        if path is None or self.places[path] in self.linked:
            return span
        self.linked.add(self.places[path])
        return self.link(span, path)

    def link_term(self, words, term):
        if term in self.linked:
            return words
        self.linked.add(term)
        return f"[{words}](../glossary.md#{anchor_of(term)})"

    def prose(self, comment, scope):
        """Links the names in a comment to their entries, and its terms to the glossary."""

        def replace(found):
            if found["term"]:
                return self.link_term(found[0], found["term"].lower())
            return self.link_name(found[0], scope)

        pattern = rf"`[^`]+`|\b(?P<term>{'|'.join(self.terms)})(?:e?[sd])?\b"
        return re.sub(pattern, replace, comment, flags=re.IGNORECASE)

    def declarations(self, overloads, scope):
        """Overloads that have no comment share the block of the one before them."""
        runs = []
        for name in overloads:
            if name.comment or not runs:
                runs.append([])
            runs[-1].append(name)
        for run in runs:
            if run[0].declaration:
                yield code(name.declaration for name in run)
            yield self.prose(run[0].comment, scope)

    def class_head(self, name, described):
        below = [member for group in described.values() for member in group]
        lines = [member.declaration for member in name.members if member not in below]
        is_class = re.search(r"\bclass \w+$", name.declaration)
        bases = ", ".join(("public " if is_class else "") + base for base in name.bases)
        head = name.declaration + (bases and f" : {bases}")
        if not lines:
            return code([head + (" {};" if bases else ";")])
        rest = ["// and the members below"] if below else []
        return code([head + " {", *(["public:"] if is_class else []), *lines, *rest, "};"])

    def item(self, member, scope):
        label = " ".join(member.declaration.split())
        label = re.sub(r"(?<=<) |(?<!\d) (?=[>*&])|(?<=\d) (?=>)|;$", "", label)
        text = re.sub(r"\n(?=.)", "\n  ", self.prose(member.comment, scope))
        return f"- `{label}`: {text}"

    def function(self, overloads, owner):
        member = overloads[0]
        self.linked.add(self.places[member.path])
        yield f"### `{member.path}`"
        first = self.first_heir.setdefault((member.origin, member.last), member.path)
        if first == member.path:
            yield from self.declarations(overloads, owner.path)
        else:
            yield code(each.declaration for each in overloads)
            yield f"See {self.link(f'`{first}`', first)}."

    def entry(self, path):
        name = self.entries[path][0]
        described = overloads_of(name)
        self.linked = {self.places[path]}
        yield f"## `{path}`"
        if name.kind == "class":
            yield self.class_head(name, described)
            yield self.prose(name.comment, path)
        else:
            yield from self.declarations(self.entries[path], path)
        groups = described.values()
        yield "\n".join(self.item(group[0], path) for group in groups if not has_heading(group[0]))
        for group in groups:
            if has_heading(group[0]):
                yield from self.function(group, name)

    def page(self, page):
        self.file = page.file
        paths = paths_on(page, self.entries)
        parts = [NOTICE, f"# {page.title}"]
        parts.append(f"Part of the [reference](../reference.md). {page.introduction}")
        parts.append(",\n".join(self.link(f"`{path}`", path) for path in paths))
        for path in paths:
            parts += self.entry(path)
        return "\n\n".join(filter(None, parts)) + "\n"


def format_code(pages, root):
    """Passes every block through clang-format, in one run."""
    separator = "\n\n// ----\n\n"
    blocks = [block for text in pages.values() for block in CODE_BLOCK.findall(text)]
    result = subprocess.run(
        ["clang-format-19", f"--style=file:{root}/.clang-format"],
        input=separator.join(blocks),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    formatted = iter(result.stdout.split(separator.strip()))

    def next_block(_):
        return next(formatted).strip()

    return {file: CODE_BLOCK.sub(next_block, text) for file, text in pages.items()}


def write_pages(entries, root):
    """Maps the name of each page's file to its text."""
    writer = Writer(entries, (root / "docs/glossary.md").read_text())
    return format_code({page.file: writer.page(page) for page in PAGES}, root)
