"""Evaluates a natvis file with gdb's expressions, since Visual Studio is not at hand.

That checks every field name, offset and formula, though not how Visual Studio takes the file.
"""

import re
from xml.etree import ElementTree

import gdb

SCHEMA = "{http://schemas.microsoft.com/vstudio/debugger/natvis/2010}"


class Visualizer:
    def __init__(self, path, monitor):
        self.type = ElementTree.parse(path).find(SCHEMA + "Type")
        self.names = {r"(?<!\.)\bword_\b": f"({monitor}).word_"}
        for each in self.type.iter(SCHEMA + "Intrinsic"):
            self.names[rf"\b{each.get('Name')}\(\)"] = f"({self.expand(each.get('Expression'))})"
        for each in self.type.iter(SCHEMA + "Variable"):
            self.names[rf"\b{each.get('Name')}\b"] = "$" + each.get("Name")

    def expand(self, expression):
        for pattern, meaning in self.names.items():
            expression = re.sub(pattern, meaning, expression)
        return expression

    def evaluate(self, expression):
        return gdb.parse_and_eval(self.expand(expression))

    def applies(self, element):
        return bool(self.evaluate(element.get("Condition", "1")))

    def summary(self):
        text = next(filter(self.applies, self.type.iter(SCHEMA + "DisplayString"))).text
        return re.sub(r"\{(.*?)\}", lambda field: str(self.evaluate(field[1])), text)

    def items(self, parent):
        for element in filter(self.applies, parent):
            kind = element.tag.removeprefix(SCHEMA)
            if kind == "Item":
                yield f"{element.get('Name')} {self.evaluate(element.text)}"
            elif kind == "Variable":
                self.evaluate(f"{element.get('Name')} = {element.get('InitialValue')}")
            elif kind == "Exec":
                self.evaluate(element.text)
            elif kind == "Loop":
                while self.applies(element):
                    yield from self.items(element)
            else:
                yield from self.items(element)


def show(path, monitor):
    view = Visualizer(path, monitor)
    print(f"{monitor}:", view.summary(), *view.items(view.type.find(SCHEMA + "Expand")))
