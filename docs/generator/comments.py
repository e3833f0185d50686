"""Turns a comment that Doxygen has parsed back into Markdown."""

import re


def text_of(node):
    return "" if node is None else " ".join("".join(node.itertext()).split())


def comment_of(node):
    """The comment of a compound, member or enumerator, with each paragraph on one line."""
    paragraphs = [*node.findall("briefdescription/para"), *node.findall("detaileddescription/para")]
    text = "\n\n".join(contents_of(paragraph).strip() for paragraph in paragraphs)
    return re.sub(r" *\n\n\s*", "\n\n", text)


def contents_of(node):
    pieces = [plain(node.text)]
    for child in node:
        pieces += [markup(child), plain(child.tail)]
    return "".join(pieces)


def plain(text):
    return re.sub(r"\s+", " ", text or "")


def markup(node):
    match node.tag:
        case "computeroutput":
            return f"`{text_of(node)}`"
        case "bold":
            return f"**{contents_of(node)}**"
        case "emphasis":
            return f"*{contents_of(node)}*"
        case "para" | "ref":
            return contents_of(node)
        case "itemizedlist":
            return block(f"- {contents_of(item).strip()}" for item in node)
        case "table":
            head, *rows = ([contents_of(cell).strip() for cell in row] for row in node)
            return block(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows])
    raise ValueError(f"the reference cannot show <{node.tag}> in a comment: {text_of(node)}")


def block(lines):
    return "\n\n" + "\n".join(lines) + "\n\n"
