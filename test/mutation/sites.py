"""Finds every memory order stronger than relaxed, and every fence, in the library's headers.

Run on its own, it checks that each has a comment which names its partner.
"""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

ORDER = r"\barch::(?P<order>acquire|release|acq_rel)\b"
FENCE = r"\b(?P<fence>arch::\w+_fence|platform::heavy_fence|(?:detail::)?fence_all_threads)\(\)"
SITE = re.compile(f"{ORDER}|(?<!bool ){FENCE}")


@dataclass(frozen=True)
class Site:
    file: str  # relative to include/objmon
    line: int
    columns: tuple
    statement_lines: tuple  # the first and the last
    statement: str
    comment: str
    text: str
    order: str  # None for a fence

    def __str__(self):
        return f"{self.file}:{self.line}"


def code_of(line):
    return line.partition("//")[0].strip()


def ends_statement(line):
    code = code_of(line)
    return not code or code.endswith((";", "{", "}"))


def statement_around(lines, index):
    first = last = index
    while first > 0 and not ends_statement(lines[first - 1]):
        first -= 1
    while not ends_statement(lines[last]):
        last += 1
    return first, last


def comment_for(lines, first, last):
    """The comment on the statement's own lines, and the one just above it."""
    while first > 0 and lines[first - 1].lstrip().startswith("//"):
        first -= 1
    return " ".join(line.partition("//")[2] for line in lines[first : last + 1])


def sites_in(library, header):
    lines = header.read_text().splitlines()
    for index, line in enumerate(lines):
        for found in SITE.finditer(line.partition("//")[0]):
            first, last = statement_around(lines, index)
            yield Site(
                file=header.relative_to(library).as_posix(),
                line=index + 1,
                columns=found.span(),
                statement_lines=(first + 1, last + 1),
                statement=" ".join(map(code_of, lines[first : last + 1])),
                comment=comment_for(lines, first, last),
                text=found.group(),
                order=found["order"],
            )


def all_sites(library):
    return [site for header in sorted(library.rglob("*.hpp")) for site in sites_in(library, header)]


def main():
    sites = all_sites(ROOT / "include" / "objmon")
    unexplained = [site for site in sites if "partner" not in site.comment.lower()]
    for site in unexplained:
        print(f"{site}: {site.text} needs a comment, on or just above it, that names its partner")
    print(f"memory orders and fences: {len(sites)} checked, {len(unexplained)} with faults")
    return 1 if unexplained or not sites else 0


if __name__ == "__main__":
    sys.exit(main())
