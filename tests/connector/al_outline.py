"""Prints an outline of AL files as JSON. It runs under the interpreter that has tree-sitter-al, not under pytest."""

import json
import sys
from pathlib import Path

import tree_sitter_al
from tree_sitter import Language, Parser

# Their first argument names a field of the receiver, as do all those of SetCurrentKey.
TAKE_A_FIELD = {"SetCurrentKey", "SetFilter", "SetRange", "TestField"}


def text(node):
    return node.text.decode()


def walk(node):
    yield node
    for child in node.children:
        yield from walk(child)


def find(node, *kinds):
    return [each for each in walk(node) if each.is_named and each.type in kinds]


def declared(nodes):
    return {text(node.child_by_field_name("name")): text(node.child_by_field_name("type")) for node in nodes}


def call(node, scope):
    """Names the receiver by its declared type, or by the method that returned it."""
    function = node.child_by_field_name("function")
    arguments = node.child_by_field_name("arguments").named_child_count
    if function.type != "member_expression":
        return {"on": "", "name": text(function), "arguments": arguments}
    receiver = function.child_by_field_name("object")
    if receiver.type == "call_expression":
        on = call(receiver, scope)["name"] + "()"
    else:
        on = scope.get(text(receiver), text(receiver))
    return {"on": on, "name": text(function.child_by_field_name("member")), "arguments": arguments}


def field_arguments(node, scope):
    made = call(node, scope)
    if not made["on"].startswith("Record ") or made["name"] not in TAKE_A_FIELD:
        return []
    arguments = node.child_by_field_name("arguments").named_children
    return [(made["on"], each) for each in (arguments if made["name"] == "SetCurrentKey" else arguments[:1])]


def member(node, scope):
    return [scope.get(text(node.child_by_field_name("object"))), text(node.child_by_field_name("member"))]


def enum_value(node, scope):
    """The value, with the field, variable type or name that it is taken from."""
    source = node.child_by_field_name("enum_type")
    of = member(source, scope) if source.type == "member_expression" else [scope.get(text(source), text(source))]
    return {"of": of, "value": text(node.child_by_field_name("value"))}


def is_variable(node):
    parent = node.parent
    named = (parent.child_by_field_name(role) for role in ("function", "member"))
    return node not in named and parent.type != "qualified_enum_value"


def procedure(node, shared):
    parameters = declared(find(node, "parameter"))
    own = declared(find(node, "variable_declaration"))
    scope = shared | parameters | own
    body = node.child_by_field_name("body")
    members = [each for each in find(body, "member_expression") if each.parent.child_by_field_name("function") != each]
    fields = [pair for each in find(body, "call_expression") for pair in field_arguments(each, scope)]
    names = [each for each in find(body, "identifier") if is_variable(each) and each not in [at for _, at in fields]]
    modifier = node.child_by_field_name("modifier")
    return {
        "name": text(node.child_by_field_name("name")),
        "trigger": node.type == "trigger_declaration",
        "local": modifier is not None and text(modifier) == "local",
        "try": node.prev_named_sibling is not None and text(node.prev_named_sibling) == "[TryFunction]",
        "parameters": parameters,
        "variables": own,
        "used": sorted({text(each) for each in names}),
        "calls": [call(each, scope) for each in find(body, "call_expression")],
        "members": [member(each, scope) for each in members] + [[on, text(each)] for on, each in fields],
        "values": [enum_value(each, scope) for each in find(body, "qualified_enum_value")],
    }


def outline(path):
    root = Parser(Language(tree_sitter_al.language())).parse(path.read_bytes()).root_node
    faults = [f"{path.name}:{node.start_point.row + 1}" for node in walk(root) if node.is_error or node.is_missing]
    if root.has_error:
        return {"faults": faults or [path.name]}
    declaration = next(node for node in root.named_children if node.type != "comment")
    sections = [node for node in declaration.child_by_field_name("body").named_children if node.type == "var_section"]
    shared = declared(each for section in sections for each in find(section, "variable_declaration"))
    kind, name = declaration.type.removesuffix("_declaration"), text(declaration.child_by_field_name("object_name"))
    properties = {
        text(node.child_by_field_name("name")): text(node.child_by_field_name("value"))
        for node in find(root, "property")
    }
    record = name if kind == "table" else properties.get("SourceTable")
    scope = shared | ({"Rec": f"Record {record}"} if record else {})
    return {
        "faults": [],
        "kind": kind,
        "name": name,
        "record": record,
        "variables": shared,
        "properties": list(properties),
        "fields": declared(find(root, "field_declaration")),
        "values": [text(node.child_by_field_name("value_name")) for node in find(root, "enum_value_declaration")],
        "shown": [text(node.child_by_field_name("source")) for node in find(root, "page_field")],
        "procedures": [procedure(node, scope) for node in find(root, "procedure", "trigger_declaration")],
    }


if __name__ == "__main__":
    json.dump([outline(Path(name)) for name in sys.argv[1:]], sys.stdout)
