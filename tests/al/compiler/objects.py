"""An app's objects, with their properties, variables and procedures, as the parser found them."""

from contextlib import contextmanager
from dataclasses import dataclass, field

from tests.al.compiler.syntax import CompileError, declared_name, name_of, parse, split, unknown

KINDS = ("codeunit", "table", "tableextension", "enum", "page", "permissionset")


@dataclass(eq=False)
class Variable:
    name: str
    declaration: object
    by_reference: bool = False
    type: object = None
    is_read: bool = False
    is_assigned: bool = False


@dataclass(eq=False)
class Procedure:
    owner: "Object"
    name: str
    line: int
    access: str
    is_trigger: bool
    attributes: dict
    """Each has the text of its arguments."""
    parameters: list
    result: Variable | None
    variables: list
    body: object
    function: str = ""
    """The name of the Python function that it is compiled to."""


@dataclass(eq=False)
class Section:
    kind: str
    arguments: list
    line: int
    properties: dict = field(default_factory=dict)
    sections: list = field(default_factory=list)
    procedures: list = field(default_factory=list)

    def walk(self):
        yield self
        for section in self.sections:
            yield from section.walk()

    def all_of(self, kind):
        return [section for section in self.walk() if section.kind == kind]

    def is_set(self, name, default=False):
        return self.properties.get(name, str(default)).lower() == "true"

    def procedure(self, name):
        return next((each for each in self.procedures if each.name.lower() == name.lower()), None)


@dataclass(eq=False)
class Object(Section):
    id: int = 0
    name: str = ""
    file: str = ""
    extends: str = ""
    variables: list = field(default_factory=list)
    table: object = None
    """The table that a table object defines, or that a page or codeunit has as Rec."""


@contextmanager
def located(file, line):
    """The innermost place wins."""
    try:
        yield
    except CompileError as error:
        error.file = error.file or file
        error.line = error.line or line
        raise


def read_objects(file, text):
    found = []
    with located(file, 0):
        for node in parse(text).children:
            kind, number, name, extends, *members = node.children
            if kind.lower() not in KINDS:
                raise unknown(f"The object type {kind}")
            owner = Object(kind.lower(), [], node.meta.line, id=int(number), name=name_of(name), file=file)
            owner.extends = name_of(extends or "")
            _read_members(owner, owner, members)
            found.append(owner)
    return found


def _read_members(owner, section, members):
    for node in members:
        with located(owner.file, node.meta.line):
            if node.data == "property":
                name, value = node.children
                section.properties[name.lower()] = value.strip()
            elif node.data == "section":
                kind, arguments, *inner = node.children
                section.sections.append(
                    Section(kind.lower(), split(arguments[1:-1], ";") if arguments else [], node.meta.line)
                )
                _read_members(owner, section.sections[-1], inner)
            elif node.data == "variables":
                owner.variables += _variables(node)
                _require_distinct(owner.variables)
            else:
                section.procedures.append(_procedure(owner, node))


def _variables(node):
    declarations = node.children if node else []
    return [Variable(declared_name(name), each.children[-1]) for each in declarations for name in each.children[:-1]]


def _procedure(owner, node):
    attributes, access, kind, name, parameters, result, variables, body = node.children
    procedure = Procedure(
        owner,
        name_of(name),
        node.meta.line,
        access.children[0].lower() if access else "public",
        kind.children[0].lower() == "trigger",
        {each.children[0].lower(): (each.children[1] or "()")[1:-1] for each in attributes.children},
        [
            Variable(declared_name(each.children[1]), each.children[2], each.children[0] is not None)
            for each in parameters.children
        ],
        result and Variable(name_of(result.children[0] or ""), result.children[1]),
        _variables(variables),
        body,
    )
    _require_distinct([*procedure.parameters, *procedure.variables, *filter(None, [procedure.result])])
    return procedure


def _require_distinct(variables):
    names = [variable.name.lower() for variable in variables]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise CompileError("AL0121", f"The variable {twice} is declared twice.")
