"""Checks a procedure's statements, and writes it as a Python function."""

from contextlib import contextmanager, nullcontext

from lark import Tree

from tests.al.compiler import calls, operators, types
from tests.al.compiler.code import Code
from tests.al.compiler.expressions import Scope
from tests.al.compiler.objects import located
from tests.al.compiler.syntax import CompileError, name_of, unknown
from tests.al.compiler.types import BOOLEAN
from tests.al.runtime import values, variables

_ATTRIBUTES = {"tryfunction", "nondebuggable", "test", "commitbehavior"}
_COMMIT_BEHAVIORS = {"commitbehavior::ignore": "Ignore", "commitbehavior::error": "Error"}
_SETTERS = ("value", "readisolation", "filtergroup", "ascending", "securityfiltering", "currentkeyindex")


class ProcedureWriter:
    def __init__(self, program, procedure):
        self.scope = Scope(program, procedure.owner, procedure)
        self.output, self.procedure = program.output, procedure
        self._depth = self._loops = self._temporaries = 0
        self._result = "None"

    def write(self):
        procedure = self.procedure
        if strange := procedure.attributes.keys() - _ATTRIBUTES:
            raise unknown(f"The attribute {strange.pop()}")
        if "tryfunction" in procedure.attributes and procedure.result:
            raise CompileError("AL0244", "A try function cannot have a result.")
        parameters = [python for each, python in self.scope.locals if each in procedure.parameters]
        with self._block(f"def {procedure.function}({', '.join(['session', 'me', *parameters])})"):
            for variable, python in self.scope.locals:
                if variable not in procedure.parameters:
                    self._line(f"{python} = [{self._initial(variable.type)}]")
                elif not variable.by_reference:
                    self._line(f"{python} = [{self._copied(Code(python, variable.type))}]")
                if variable is procedure.result:
                    self._result = f"{python}[0]"
            with self._commit_behavior():
                self._statement(procedure.body)
            self._line(f"return {self._result}")

    def _commit_behavior(self):
        if (written := self.procedure.attributes.get("commitbehavior")) is None:
            return nullcontext()
        if written.lower() not in _COMMIT_BEHAVIORS:
            raise unknown(f"The commit behavior {written}")
        return self._block(f"with session.commits_as({_COMMIT_BEHAVIORS[written.lower()]!r})")

    def _initial(self, kind):
        if kind.kind in variables.BLANKS:
            return self.output.refer(variables.BLANKS[kind.kind])
        return self.output.call(variables.initial, kind, "session", self.output.refer(kind)).python

    def _copied(self, code):
        if code.type.kind in ("Record", "Array"):
            return self.output.call(variables.copied, code.type, code.python).python
        return code.python

    def _line(self, text):
        self.output.lines.append("    " * self._depth + text)

    @contextmanager
    def _block(self, heading, is_loop=False):
        self._line(f"{heading}:")
        self._depth += 1
        self._loops += is_loop
        self._line("pass")
        yield
        self._depth -= 1
        self._loops -= is_loop

    def _keep(self, code):
        self._temporaries += 1
        self._line(f"t{self._temporaries} = {code.python}")
        return Code(f"t{self._temporaries}", code.type)

    def _statement(self, node):
        if node is None:
            return
        if node.data in ("block", "statements"):
            for each in node.children:
                self._statement(each)
            return
        with located(self.procedure.owner.file, node.meta.line):
            self.scope.line = node.meta.line
            self._line(f"executed[{len(self.output.statements)}] = 1")
            self.output.statements.append((self.procedure.owner, node.meta.line))
            getattr(self, f"_{node.data}")(*node.children)

    def _call_statement(self, node):
        if node.data == "call":
            self._line(calls.call(self.scope, node.children[0], node.children[1].children, is_used=False).python)
        elif node.data in ("identifier", "member"):
            self._line(calls.call(self.scope, node, [], is_used=False).python)
        else:
            raise CompileError("AL0117", "Only an assignment or a call can be a statement.")

    def _assignment(self, left, sign, right):
        value = self.scope.value(right)
        if sign == ":=":
            self.scope.note_assignment(left)
        target = self.scope.value(left)
        if sign != ":=":
            value = operators.binary(self.output, sign[0], target, value)
            self.scope.note_assignment(left)
        if target.variable and target.type.kind == "Record":
            self._line(f"{target.python}.assign({self.output.convert(value, target.type).python})")
        elif target.variable and target.type.kind != "Array":
            self._line(f"{target.variable}[0] = {self.output.convert(value, target.type).python}")
        elif left.data == "member" and sign == ":=" and name_of(left.children[1]).lower() in _SETTERS:
            self._line(calls.call(self.scope, left, [right], is_used=False).python)
        else:
            raise CompileError("AL0129", "The left side of an assignment must be a variable or a field.")

    def _if_statement(self, condition, then, otherwise):
        with self._block(f"if {self.scope.typed(condition, BOOLEAN)}"):
            self._statement(then)
        if otherwise:
            with self._block("else"):
                self._statement(otherwise)

    def _case_statement(self, node, branches, otherwise):
        subject = self._keep(self.scope.value(node))
        labels = [
            self.scope.value(choice.children[0]).constant
            for branch in branches.children
            for choice in branch.children[0].children
        ]
        if any(label is not None and labels.count(label) > 1 for label in labels):
            raise CompileError("AL0402", "A value has two branches.")
        self._line("if False: pass")
        for branch in branches.children:
            with self._block(f"elif {self.scope.matches(subject, branch.children[0])}"):
                self._statement(branch.children[1])
        with self._block("else"):
            self._statement(otherwise)

    def _while_statement(self, condition, body):
        with self._block(f"while {self.scope.typed(condition, BOOLEAN)}", is_loop=True):
            self._line("session.step()")
            self._statement(body)

    def _repeat_statement(self, body, condition):
        with self._block("while True", is_loop=True):
            self._line("session.step()")
            self._statement(body)
            self._line(f"if {self.scope.typed(condition, BOOLEAN)}: break")

    def _for_statement(self, node, sign, first, direction, last, body):
        self._assignment(node, sign, first)
        counter = self.scope.value(node)
        if sign != ":=" or counter.type.kind not in (*types.NUMBERS, "Date"):
            raise unknown(f"A for loop over {counter.type}")
        # The end is evaluated once, and the variable is left at it.
        end = self._keep(self.output.convert(self.scope.value(last), counter.type)).python
        before, step = ("<", "+") if direction.children[0].lower() == "to" else (">", "-")
        following = operators.binary(self.output, step, counter, Code("1", types.INTEGER))
        with self._block(f"while {counter.python} {before}= {end}", is_loop=True):
            self._statement(body)
            self._line(f"if not {counter.python} {before} {end}: break")
            self._line(f"{counter.python} = {following.python}")

    def _foreach_statement(self, name, node, body):
        collection = self.scope.value(node)
        if collection.type.kind not in ("List", "JsonArray"):
            raise CompileError("AL0421", f"foreach cannot go through {collection.type}.")
        self.scope.note_assignment(Tree("identifier", [name]))
        target = self.scope.value(Tree("identifier", [name]))
        self._temporaries += 1
        item = Code(f"t{self._temporaries}", (*collection.type.items, types.SIMPLE["jsontoken"])[0])
        items = self.output.call(values.each_of, types.NOTHING, collection.python).python
        with self._block(f"for {item.python} in {items}", is_loop=True):
            self._line(f"{target.python} = {self.output.convert(item, target.type).python}")
            self._statement(body)

    def _exit_statement(self, node):
        if node is None:
            self._line(f"return {self._result}")
        elif self.procedure.result:
            self._line(f"return {self.scope.typed(node, self.procedure.result.type)}")
        elif "tryfunction" in self.procedure.attributes:
            raise unknown("A value after exit in a try function")
        else:
            raise CompileError("AL0139", "The procedure has no result.")

    def _break_statement(self):
        if not self._loops:
            raise CompileError("AL0137", "There is no loop to leave.")
        self._line("break")

    def _asserterror_statement(self, body):
        with self._block("with session.expecting_error()"):
            self._statement(body)
