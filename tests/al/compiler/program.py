"""Compiles an app: checks all of it, and then makes Python functions of its procedures."""

import json
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

from tests.al.compiler.analyzers import analyze
from tests.al.compiler.code import Output
from tests.al.compiler.objects import located, read_objects
from tests.al.compiler.properties import check_object
from tests.al.compiler.statements import ProcedureWriter
from tests.al.compiler.symbols import Symbols
from tests.al.compiler.syntax import CompileError
from tests.al.runtime import (  # noqa: F401  Importing them lists their methods.
    base_application_methods,
    collection_methods,
    json_methods,
    record_methods,
    stream_methods,
    system_methods,
    text_methods,
)


class Program:
    def __init__(self, sources, platform=None):
        """`sources` holds the text of app.json and of the app's other files, by path. Raises CompileError."""
        self.manifest = json.loads(sources["app.json"])
        self.runtime = float(self.manifest["runtime"])
        self.id_ranges = [range(each["from"], each["to"] + 1) for each in self.manifest["idRanges"]]
        self.warnings, self.first_reads = [], []
        self.objects = [each for name in sources if name.endswith(".al") for each in read_objects(name, sources[name])]
        self.symbols = Symbols(self.objects, platform and platform.symbols)
        self.output = Output()
        for owner in self.objects:
            with located(owner.file, owner.line):
                check_object(self, owner)
            for procedure in (each for section in owner.walk() for each in section.procedures):
                with located(owner.file, procedure.line):
                    ProcedureWriter(self, procedure).write()
        analyze(self)
        self.services = {}
        for name in (name for name in sources if name.endswith(".xml")):
            with located(name, 1):
                self._read_services(sources[name])
        self.executed = bytearray(len(self.output.statements))
        self.functions = (platform.functions if platform else {}).copy()
        namespace = self.functions | self.output.namespace | {"executed": self.executed}
        exec(compile("\n".join(self.output.lines), f"<{self.manifest['name']}>", "exec"), namespace)
        self.functions |= {name: value for name, value in namespace.items() if name[0] != "_" and callable(value)}

    def warn(self, owner, line, rule, message):
        warning = (rule, f"{owner.file}:{line}: {message}")
        self.warnings.append(warning)

    def unexecuted(self, kind):
        """The places of the statements in that kind of object that have not run, and the number of all of them."""
        own = [(*place, mark) for place, mark in zip(self.output.statements, self.executed, strict=True)]
        own = [each for each in own if each[0].kind == kind]
        return [f"{owner.file}:{line}" for owner, line, mark in own if not mark], len(own)

    def _read_services(self, text):
        for service in ElementTree.fromstring(text).iter("TenantWebService"):
            # Microsoft's compiler only warns of the first, and says nothing of the second.
            if service.findtext("ObjectType") != "CodeUnit":
                raise CompileError("AL1025", "The type of a web service must be spelled CodeUnit.")
            number = int(service.findtext("ObjectID"))
            found = [each for each in self.objects if (each.kind, each.id) == ("codeunit", number)]
            if not found:
                raise CompileError("AL1025", f"The app has no codeunit {number}.")
            if service.findtext("Published") == "true":
                self.services[service.findtext("ServiceName")] = found[0]


@cache
def _platform():
    manifest = {"name": "platform", "runtime": "11.0", "idRanges": [{"from": 1, "to": 2**31}]}
    text = (Path(__file__).parents[1] / "runtime" / "platform.al").read_text(encoding="utf-8")
    return Program({"app.json": json.dumps(manifest), "platform.al": text})


def compile_app(sources):
    return Program(sources, _platform())
