"""Runs Doxygen on the headers, and gives the names that it finds outside `detail`."""

import re
import subprocess
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from xml.etree import ElementTree

from comments import comment_of, text_of
from contents import INTERNAL_MEMBERS
from prepare import prepare

HERE = Path(__file__).resolve().parent


@dataclass
class Name:
    """One declaration. A class or an enumeration has its public members."""

    path: str  # Qualified, but without objmon::
    kind: str  # As Doxygen calls it
    declaration: str
    comment: str
    members: list = field(default_factory=list)
    bases: list = field(default_factory=list)  # The public ones, as they are spelled
    origin: str = None  # For a member, the class that declares it

    @property
    def last(self):
        return self.path.rpartition("::")[2]

    @property
    def scope(self):
        return self.path.rpartition("::")[0]


def is_detail(path):
    return "detail" in path.split("::")


def look_up(spelling, scope, known):
    """The path that a spelling means in a scope, as C++ would find it, or None."""
    spelling = re.sub(r"^objmon::|\s*[<(].*", "", spelling)
    parts = scope.split("::") if scope else []
    candidates = ("::".join([*parts[:depth], spelling]) for depth in range(len(parts), -1, -1))
    return next((path for path in candidates if path in known), None)


def run_doxygen(sources):
    """Gives the XML of each namespace, class, concept and file."""
    clauses = {}
    with tempfile.TemporaryDirectory() as directory:
        for path, source in sources.items():
            copy = Path(directory, "include", path)
            copy.parent.mkdir(parents=True, exist_ok=True)
            text, clauses[f"include/{path}"] = prepare(source)
            copy.write_text(text)
        settings = (HERE / "Doxyfile").read_text()
        settings += f'INCLUDE_PATH = include\nINPUT = include "{HERE}/declared_elsewhere.hpp"\n'
        subprocess.run(["doxygen", "-"], input=settings, text=True, cwd=directory, check=True)
        files = sorted(Path(directory, "xml").glob("*.xml"))
        compounds = [node for file in files for node in ElementTree.parse(file).iter("compounddef")]
    for compound in compounds:
        for node in [compound, *compound.iter("memberdef")]:
            if (place := node.find("location")) is not None:
                in_file = clauses.get(place.get("file"), {})
                node.set("requires", in_file.get(int(place.get("line", 0)), ""))
    return compounds


def template_head(node):
    parameters = []
    for parameter in node.findall("templateparamlist/param"):
        text = f"{text_of(parameter.find('type'))} {text_of(parameter.find('declname'))}"
        default = text_of(parameter.find("defval"))
        parameters.append(f"{text} = {default}" if default else text)
    return f"template <{', '.join(parameters)}> {node.get('requires')} " if parameters else ""


def specifiers(node):
    words = [word for word in ("static", "constexpr", "explicit") if node.get(word) == "yes"]
    if node.get("kind") == "friend":
        words.insert(0, "friend")
    kind = re.sub(r"\b(friend|constexpr|inline)\b", "", text_of(node.find("type")))
    return " ".join([*words, *kind.split()])


def declaration_of(node):
    name = node.findtext("name")
    match node.get("kind"):
        case "typedef":
            kind = text_of(node.find("type")) + node.findtext("argsstring")
            return f"{template_head(node)}using {name} = {kind};"
        case "variable":
            value = text_of(node.find("initializer"))
            space = " " if value.startswith("=") else ""
            return f"{template_head(node)}{specifiers(node)} {name}{space}{value};"
        case "enum":
            values = [
                f"{value.findtext('name')} {text_of(value.find('initializer'))}".strip()
                for value in node.findall("enumvalue")
            ]
            return f"enum class {name} : {text_of(node.find('type'))} {{{', '.join(values)}}};"
        case "define":
            parameters = ", ".join(text_of(each) for each in node.findall("param"))
            value = text_of(node.find("initializer"))
            example = value if value.startswith('"') else ""
            return f"#define {name}{parameters and f'({parameters})'} {example}"
    # The last parameter of a locker only records where it was called.
    parameters = re.sub(
        r"(, )?detail::call_site \w+ ?= ?detail::call_site::here\(\)",
        "",
        node.findtext("argsstring"),
    )
    parameters = re.sub(r"(?<=\d) '(?=\d)", "'", parameters)  # Doxygen splits 32'768.
    head = template_head(node)
    trailing = "" if head else node.get("requires")
    return f"{head}{specifiers(node)} {name}{parameters} {trailing}".strip() + ";"


def member_name(node, scope):
    path = f"{scope}::{node.findtext('name')}".removeprefix("::")
    name = Name(path, node.get("kind"), declaration_of(node), comment_of(node), origin=scope)
    for value in node.findall("enumvalue"):
        word = value.findtext("name")
        name.members.append(Name(f"{path}::{word}", "enumerator", word, comment_of(value)))
    return name


def public_members(compound, scope):
    """In the order of their declarations."""
    nodes = [
        node
        for node in compound.findall("sectiondef/memberdef[@prot='public']")
        if node.get("kind") != "friend" or is_hidden_friend(node)
    ]
    nodes.sort(key=lambda node: int(node.find("location").get("line")))
    return [member_name(node, scope) for node in nodes]


def is_hidden_friend(node):
    """A friend that the class defines. Any other only grants access."""
    return node.findtext("name").startswith("operator")


def class_name(compound, path):
    bases = [
        text_of(base).removeprefix("objmon::")
        for base in compound.findall("basecompoundref[@prot='public']")
    ]
    head = f"{template_head(compound)}{compound.get('kind')} {path.rpartition('::')[2]}"
    return Name(path, "class", head, comment_of(compound), public_members(compound, path), bases)


def concept_name(compound, path):
    body = "".join(compound.find("initializer").itertext())
    body = re.sub(r"concept [\w:]+::(\w+) =", r"concept \1 =", body).strip().rstrip(";")
    return Name(path, "concept", body + ";", comment_of(compound))


def with_arguments(declaration, base, template):
    """A member of a template, as it is in a base such as `capability<family::waiting, true>`."""
    arguments = re.fullmatch(r"[\w:]+<([^<>]*)>", base)
    if arguments:
        parameters = re.findall(r"(\w+) ?[,>]", template.declaration)
        for parameter, argument in zip(parameters, arguments[1].split(",")):
            declaration = re.sub(rf"\b{parameter}\b", argument.strip(), declaration)
    return declaration


# Aliases that choose a base by the policies, each with the choice that has every member.
FULLEST_BASES = {"detail::forms_of": "detail::shared_forms"}


def inherit_from_detail(name, classes):
    """Replaces each base in `detail` with the members that it gives."""
    for base in list(name.bases):
        path = look_up(FULLEST_BASES.get(base.split("<")[0], base), name.scope, classes)
        if path is None or not is_detail(path):
            continue
        name.bases.remove(base)
        inherit_from_detail(classes[path], classes)
        hidden = {member.last for member in name.members}
        hidden |= {classes[path].last, f"~{classes[path].last}", "operator="}
        hidden |= INTERNAL_MEMBERS.get(path, set())
        for member in classes[path].members:
            if member.last not in hidden:
                own = with_arguments(member.declaration, base, classes[path])
                own_path = f"{name.path}::{member.last}"
                name.members.append(replace(member, path=own_path, declaration=own))


def read_names(sources):
    """Every declaration outside `detail`, macros included. `sources` maps paths to their text."""
    names = []
    for compound in run_doxygen(sources):
        kind, full_name = compound.get("kind"), compound.findtext("compoundname")
        path = re.sub(r"^objmon(::|$)", "", full_name)
        if kind == "file":
            names += [member_name(node, "") for node in compound.findall("*/*[@kind='define']")]
        elif not full_name.startswith("objmon") or compound.get("prot", "public") != "public":
            continue
        elif kind == "namespace":
            names.append(Name(path, kind, "", comment_of(compound)))
            names += public_members(compound, path)
        elif kind == "concept":
            names.append(concept_name(compound, path))
        else:
            names.append(class_name(compound, path))

    classes = {name.path: name for name in names if name.kind == "class"}
    for name in classes.values():
        inherit_from_detail(name, classes)
    # Doxygen takes a deduction guide for a function that has its class's name.
    return [
        name
        for name in names
        if not is_detail(name.path) and (name.kind == "class" or name.path not in classes)
    ]
