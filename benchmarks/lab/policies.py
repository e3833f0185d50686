"""Which policies a run has: objmon's own, and those of the user's header.

A policy is named by the arguments of its basic_object_monitor, as written inside namespace objmon.
"""

import json
import re
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import options
from programs import Failure, output_of, shown

INCLUDE = Path(__file__).resolve().parents[2] / "include"
FAMILIES = "spin|queue|bias|inflate|recursion|waiting|sharing|header|ordering|safepoint_check|holds"
LITERAL = re.compile(r""""(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])*'""")
LINE_MARKER = re.compile(r'^# \d+ "(.*)".*\n', re.MULTILINE)
NAMESPACE = re.compile(r"(?:inline )?namespace ?([\w:]*)")
DEFINITION = re.compile(r"(?:struct|class) (\w+)(?: final)?(?: ?:(?!:).*)?")
ALIAS = re.compile(r"using (\w+) ?=.*")
PROBE = """
#include <cstdio>
#include <objmon/objmon.hpp>

template <class T>
void describe(const char* name) {
  if constexpr (objmon::monitor_type<T>) {
    std::printf("monitor %%s\\n", name);
  } else if constexpr (requires { typename T::family; }) {
    std::printf("%%s %%s\\n", objmon::valid_policies<T> ? "policy" : "faulty", name);
  }
}

int main() { %s }
"""


@dataclass(frozen=True)
class Policy:
    arguments: str
    is_own: bool = False

    @property
    def name(self):
        return shown(self.arguments)


def monitor_type(name):
    """What a user writes for a policy of this name."""
    qualified = re.sub(rf"(?<![\w:])(?=(?:{FAMILIES})::)", "objmon::", name)
    return f"objmon::basic_object_monitor<{qualified}>"


def introspect(build, subject):
    return json.loads((build / f"meson-info/intro-{subject}.json").read_text())


def option_of(build, name):
    return next(each["value"] for each in introspect(build, "buildoptions") if each["name"] == name)


def compiler_of(build):
    sources = (each for target in introspect(build, "targets") for each in target["target_sources"])
    return next(each["compiler"] for each in sources if each["language"] == "cpp")


def declared_types(code):
    """The names of the classes and aliases at namespace scope that are not templates."""
    scopes = []  # a namespace's name, or None for any other block
    names = []
    for statement, mark in re.findall(r"([^{};]*)([{};])", LITERAL.sub("0", code)):
        statement = " ".join(statement.split())
        found = (DEFINITION if mark == "{" else ALIAS).fullmatch(statement)
        if found and None not in scopes:
            names.append("::".join(["", *filter(None, scopes), found[1]]))
        if mark == "{":
            namespace = NAMESPACE.fullmatch(statement)
            scopes.append(namespace[1] if namespace else None)
        elif mark == "}":
            scopes.pop()
    return names


def own_code(header, compiler):
    """The header after preprocessing, without what it includes."""
    _, *parts = LINE_MARKER.split(output_of([*compiler, "-E", "-xc++", header]))
    main_file = parts[0]  # as the compiler spells it
    code = "".join(text for file, text in zip(parts[::2], parts[1::2]) if file == main_file)
    return re.sub(r"^#.*", "", code, flags=re.MULTILINE)


def defined_in(header, build):
    """The header's policies. The compiler says which of its types those are."""
    compiler = [*compiler_of(build), "-std=c++20", f"-I{INCLUDE}"]
    names = declared_types(own_code(header, compiler))
    with tempfile.TemporaryDirectory() as directory:
        source, probe = Path(directory, "probe.cpp"), Path(directory, "probe")
        source.write_text(PROBE % "".join(f'describe<{name}>("{name}");' for name in names))
        output_of([*compiler, "-pthread", "-include", header, source, "-o", probe])
        kinds = [line.split() for line in output_of([probe]).splitlines()]
    advice = {
        "faulty": "it is not a valid policy. --policy-type {} shows why",
        "monitor": "it is a whole monitor. Give its arguments to --policy-type",
    }
    for kind, name in kinds:
        if kind in advice:
            print(f"Leaving out {shown(name)}: {advice[kind].format(shown(name))}.")
    return [Policy(name, is_own=True) for kind, name in kinds if kind == "policy"]


def choose(offered, chosen):
    """The policies that the options ask for, the user's first. `offered` are the names of ours."""
    own = [Policy(" ".join(each.split()), is_own=True) for each in chosen.policy_type]
    if chosen.policy_header and not own:
        own = defined_in(chosen.policy_header, chosen.build)
        if not own:
            raise Failure(
                f"{chosen.policy_header} defines no policy. For a template, or a policy of another "
                "file, also give --policy-type 'my_spin<100>'"
            )
    ours = [Policy(name) for name in offered if Policy(name, is_own=True) not in own]
    if not chosen.policy:
        return list(dict.fromkeys(own))
    matches = options.matching("policy", chosen.policy, own + ours, lambda policy: policy.name)
    keeps_all_own = chosen.policy_type or not any(policy.is_own for policy in matches)
    return list(dict.fromkeys(own + matches if keeps_all_own else matches))


def configure(wanted, chosen):
    """Gives the build a target for each of these policies, and for no other."""
    targets = Counter(re.sub(r"\W", "_", policy.arguments) for policy in wanted)
    if any(count > 1 for count in targets.values()):
        raise Failure("two policies differ only in punctuation: give one of them an alias")
    settings = {
        "lab_policies": [policy.arguments for policy in wanted],
        "lab_header": str(chosen.policy_header or ""),
    }
    if any(option_of(chosen.build, name) != value for name, value in settings.items()):
        definitions = [f"-D{name}={value}" for name, value in settings.items()]
        output_of(["meson", "configure", chosen.build, *definitions])
