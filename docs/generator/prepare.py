"""Rewrites a header, line for line, around what Doxygen would misread."""

import re

FAMILIES = re.compile(r"^namespace family \{.*?^\}", re.MULTILINE | re.DOTALL)
REQUIRES_CLAUSE = re.compile(r" +requires\b.*[^;{]")


def prepare(source):
    """Gives the new text, and the requires-clauses taken out of it.

    Doxygen drops some of those clauses, and the comments of functions that have others. Each is
    returned under the number of the line that declares the name.
    """
    # It ignores a type that is never defined, as the families' tags are not.
    source = FAMILIES.sub(lambda block: re.sub(r"(struct \w+);", r"\1 {};", block[0]), source)
    # An unused parameter's name still tells the reader what it is.
    source = re.sub(r"(?<= )/\*(\w+)\*/", r"\1", source)
    # It takes a conditional `explicit` for the function's name.
    source = re.sub(r"\bexplicit\((?:[^()]|\([^()]*\))*\)", "explicit", source)

    lines = source.split("\n")
    clauses = {}
    for index, line in enumerate(lines):
        if REQUIRES_CLAUSE.fullmatch(line):
            follows_template_head = lines[index - 1].lstrip().startswith("template")
            clauses[index + 2 if follows_template_head else index] = line.strip()
            lines[index] = ""
    return "\n".join(lines), clauses
