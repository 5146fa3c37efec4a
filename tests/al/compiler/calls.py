"""Finds the procedure or method that a call means, and checks its arguments."""

from tests.al.compiler import types
from tests.al.compiler.code import Code
from tests.al.compiler.library import GLOBAL_OWNERS, METHODS
from tests.al.compiler.symbols import column_of
from tests.al.compiler.syntax import CompileError, name_of, unknown
from tests.al.compiler.types import BOOLEAN, NOTHING, Type
from tests.al.runtime import conversions, values


def call(scope, callee, nodes, is_used=True):
    if callee.data == "identifier":
        return call_by_name(scope, callee.children[0], nodes, is_used)
    if callee.data == "member":
        return call_member(scope, *callee.children, nodes, is_used)
    raise CompileError("AL0127", "This cannot be called.")


def call_by_name(scope, token, nodes, is_used=True):
    name = name_of(token).lower()
    if found := _procedures(scope.owner, name):
        return _call_procedure(scope, found, "me", nodes, is_used)
    if scope.owner.kind == "table" and ("record", name) in METHODS:
        return _call_method(scope, METHODS["record", name], scope.record(), nodes, is_used)
    if name == "strsubstno" and nodes and nodes[0].data == "string":
        scope.warn("AA0217", "The format of StrSubstNo must be a Label.")
    for owner in GLOBAL_OWNERS:
        if (owner, name) in METHODS:
            return _call_method(scope, METHODS[owner, name], None, nodes, is_used)
    raise unknown(f"The procedure {token}")


def call_member(scope, node, token, nodes, is_used=True):
    name = name_of(token).lower()
    owner = scope.static_owner(node)
    target = None if owner else scope.target(node)
    if target and target.type.kind == "Codeunit" and name == "run" and not nodes:
        return _run_codeunit(scope.symbols.find("codeunit", target.type.name), target, is_used)
    if target and target.type.kind == "Codeunit":
        found = _procedures(scope.symbols.find("codeunit", target.type.name), name)
        return _call_other(scope, found, token, f"{target.python}.enter()", nodes, is_used)
    if target and target.type.kind == "Record":
        table = scope.symbols.table(target.type.name)
        if table.object and (found := _procedures(table.object, name)):
            return _call_other(scope, found, token, f"{target.python}.enter()", nodes, is_used)
    owner = owner or ("text" if target.type.kind == "Code" else target.type.kind.lower())
    if (owner, name) not in METHODS or (owner == "currpage" and scope.owner.kind != "page"):
        raise unknown(f"{token} of {target.type if target else owner}")
    return _call_method(scope, METHODS[owner, name], target, nodes, is_used)


def _run_codeunit(owner, target, is_used):
    if not (trigger := owner.procedure("OnRun")):
        raise unknown("Running a codeunit without OnRun")
    arguments = f"session, {target.python}.enter()"
    if is_used:
        return Code(f"session.running({trigger.function}, {arguments})", BOOLEAN)
    return Code(f"{trigger.function}({arguments})", NOTHING)


def _procedures(owner, name):
    return [each for each in owner.procedures if each.name.lower() == name and not each.is_trigger]


def _call_other(scope, found, token, instance, nodes, is_used):
    if not found:
        raise unknown(f"The procedure {token} of that object")
    visible = [each for each in found if each.access != "local" or each.owner is scope.owner]
    if not visible:
        raise CompileError("AL0161", f"{token} is local to {found[0].owner.name}.")
    return _call_procedure(scope, visible, instance, nodes, is_used)


def _call_procedure(scope, overloads, instance, nodes, is_used):
    offered = [
        (each, [(parameter.type, parameter.by_reference) for parameter in each.parameters])
        for each in overloads
        if len(each.parameters) == len(nodes)
    ]
    if not offered:
        too_few = all(len(each.parameters) > len(nodes) for each in overloads)
        raise CompileError("AL0135" if too_few else "AL0126", f"{overloads[0].name} takes other arguments.")
    chosen, arguments = _choose(scope, offered, nodes, [None] * len(nodes))
    listed = ", ".join(["session", instance, *arguments])
    if "tryfunction" in chosen.attributes and is_used:
        return Code(f"session.catching({chosen.function}, {listed})", BOOLEAN)
    return Code(f"{chosen.function}({listed})", chosen.result.type if chosen.result else NOTHING)


def _call_method(scope, overloads, target, nodes, is_used):
    name = overloads[0].name
    fitting = [(each, found) for each in overloads if (found := each.parameters_for(len(nodes))) is not None]
    if not fitting:
        # Microsoft's reference may have an overload that is not listed here.
        raise unknown(f"{name} with {len(nodes)} arguments")
    # An argument that names a field is no expression, and gives the type of the values after it.
    columns = [
        _column(scope, target, node) if each.kind == "Field" else None
        for node, each in zip(nodes, fitting[0][1], strict=True)
    ]
    known = [column and Code(scope.output.refer(column), NOTHING) for column in columns]
    offered = [
        (each, [(_type_named(parameter.kind, target, columns), parameter.by_reference) for parameter in parameters])
        for each, parameters in fitting
    ]
    chosen, arguments = _choose(scope, offered, nodes, known)
    if chosen.runtime > scope.program.runtime:
        raise CompileError("AL0666", f"{name} needs runtime {chosen.runtime}.")
    if not (is_used or chosen.is_result_optional):
        raise CompileError("AL0192", f"The result of {name} must be used.")
    if target:
        arguments.insert(0, _receiver(chosen, target))
    if chosen.takes_session:
        arguments.insert(0, "session")
    if chosen.result == "Ok" and is_used:
        return scope.output.call(values.succeeds, BOOLEAN, scope.output.refer(chosen.function), *arguments)
    result = NOTHING if chosen.result in ("", "Ok") else _type_named(chosen.result, target, columns)
    return scope.output.call(chosen.function, result, *arguments)


def _receiver(chosen, target):
    if chosen.receiver == "variable":
        return target.variable or f"[{target.python}]"
    if chosen.receiver == "record" and target.type.kind == "RecordRef":
        return f"{target.python}.record"
    return target.python


def _column(scope, target, node):
    if node.data == "member" and not types.is_same(scope.value(node.children[0]).type, target.type):
        raise CompileError("AL0166", "The field belongs to another table.")
    if node.data not in ("identifier", "member"):
        raise CompileError("AL0166", "The name of a field is expected.")
    return column_of(scope.symbols.table(target.type.name), node.children[-1])


def _type_named(word, target, columns):
    if word.startswith("List of "):
        return Type("List", items=(_type_named(word[9:-1], target, columns),))
    if word in ("T", "U"):
        return target.type.items["TU".index(word)]
    if word == "Value":
        return Type("Filter", items=(columns[0].type,))
    special = {"Any": types.VARIANT, "Field": NOTHING, "FieldValue": types.FIELD_VALUE}
    return special.get(word) or types.SIMPLE.get(word.lower()) or Type(word)


def _choose(scope, offered, nodes, known):
    """The overload that needs the fewest conversions, and the Python for its arguments."""
    for position, (_, by_reference) in enumerate(offered[0][1]):
        if by_reference:
            scope.note_assignment(nodes[position])
    given = [code or scope.value(node) for node, code in zip(nodes, known, strict=True)]
    ranked, refusals = [], []
    for overload, parameters in offered:
        try:
            passed = [_argument(scope.output, code, *each) for code, each in zip(given, parameters, strict=True)]
        except CompileError as error:
            refusals.append(error)
        else:
            ranked.append((sum(cost for cost, _ in passed), overload, [python for _, python in passed]))
    if not ranked:
        raise refusals[0]
    ranked.sort(key=lambda each: each[0])
    if len(ranked) > 1 and ranked[0][0] == ranked[1][0]:
        raise CompileError("AL0196", f"The call of {ranked[0][1].name} fits more than one overload.")
    return ranked[0][1:]


def _argument(output, code, kind, by_reference):
    if kind == NOTHING:
        return 0, code.python
    if kind.kind == "Filter":
        # A filter's value must be of the field's type, but is not held to the field's length.
        output.convert(code, kind.items[0], "AL0193")
        return 0, output.with_type(code)
    if kind.kind in ("Record", "Array") and not (kind.name or kind.items):
        if code.type.kind != kind.kind:
            raise CompileError("AL0133", f"{kind} is expected, not {code.type}.")
        return 0, code.python
    if by_reference or kind.kind == "Assignable":
        return 0, _reference(output, code, kind)
    if types.is_same(code.type, kind):
        cost = 0
    elif code.type.kind in types.DYNAMIC:
        cost = 3
    elif kind.kind == "Variant":
        cost = 2
    else:
        cost = 1 if {code.type.kind, kind.kind} <= {*types.TEXTS, "Guid"} or kind.kind == "Integer" else 1.5
    return cost, output.convert(code, kind, "AL0133").python


def _reference(output, code, kind):
    if not code.variable:
        raise CompileError("AL0130", "A var parameter needs a variable.")
    if kind.kind == "Assignable":
        return f"({output.refer(code.type)}, {code.variable})"
    is_same = types.is_same(code.type, kind)
    if is_same and not (kind.kind in types.TEXTS and code.type.length):
        return code.variable
    if is_same or (code.type.kind in types.NUMBERS and kind.kind in types.NUMBERS):
        names = map(output.refer, (code.type, kind))
        return output.call(conversions.ConvertedVariable, kind, code.variable, *names).python
    raise CompileError("AL0133", f"A variable of type {kind} is expected, not {code.type}.")
