"""Checks that each link in the Markdown pages leads to a file, and to a heading if it names one.

Links to other sites are not followed.
"""

import re
from collections import Counter
from functools import cache

from common import ROOT, check_all

FENCED_BLOCK = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
CODE_SPAN = re.compile(r"`[^`\n]*`")
LINK = re.compile(r"\]\(([^)\s]+)\)")


def prose_of(page):
    """The page without its code blocks, and with every line where it was."""
    return FENCED_BLOCK.sub(lambda block: "\n" * block[0].count("\n"), page.read_text())


@cache
def anchors_of(page):
    """As GitHub makes them from the headings."""
    anchors = set()
    uses = Counter()
    for heading in re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE):
        anchor = re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
        anchors.add(f"{anchor}-{uses[anchor]}" if uses[anchor] else anchor)
        uses[anchor] += 1
    return anchors


def links_of(page):
    for number, line in enumerate(prose_of(page).split("\n"), start=1):
        for link in LINK.findall(CODE_SPAN.sub("", line)):
            if "://" not in link:
                yield page, number, link


def check(case):
    page, number, link = case
    file, _, anchor = link.partition("#")
    target = page.parent / file if file else page
    place = f"{page.relative_to(ROOT)}:{number}"
    if not target.exists():
        return f"{place}: there is no file {file}"
    if anchor and (target.suffix != ".md" or anchor not in anchors_of(target.resolve())):
        return f"{place}: there is no heading for {link}"
    return None


pages = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
check_all("links in the docs", check, [case for page in pages for case in links_of(page)])
