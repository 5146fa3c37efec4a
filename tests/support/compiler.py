"""A stand-in for Microsoft's AL compiler. It compiles nothing, and writes packages in the real format.

`FakeCompiler` puts a program into a folder, which runs this file. It uses only the standard library, to start quickly.
"""

import io
import json
import os
import re
import struct
import sys
import uuid
import zipfile
from pathlib import Path
from xml.sax.saxutils import quoteattr


class FakeCompiler:
    """A program that takes the AL compiler's arguments, notes them and does as it is told."""

    def __init__(self, folder, name="alc", *, status=0, says="Compilation ended.", writes=True):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "plan.json").write_text(json.dumps({"status": status, "says": says, "writes": writes}))
        if sys.platform == "win32":
            self.path = folder / f"{name}.cmd"
            self.path.write_text(f'@"{sys.executable}" -P "{__file__}" "{folder}" %*')
        else:
            self.path = folder / name
            self.path.write_text(f'#!/bin/sh\nexec "{sys.executable}" -P "{__file__}" "{folder}" "$@"\n')
            self.path.chmod(0o755)

    @property
    def seen(self):
        """The `arguments`, `symbols` and `env` of its last run, or None if it has not run."""
        path = self.path.parent / "seen.json"
        return json.loads(path.read_text()) if path.exists() else None


def package_of(files, **manifest):
    """The package of an AL project, given as texts by path. `manifest` overrides members of its app.json."""
    # The real compiler accepts comments in app.json.
    app = json.loads(re.sub(r"(?m)^//.*", "", files["app.json"])) | manifest
    attributes = " ".join(f"{key.title()}={quoteattr(app[key])}" for key in ("id", "name", "publisher", "version"))
    zipped = io.BytesIO()
    with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED) as archive:
        namespace = "http://schemas.microsoft.com/navx/2015/manifest"
        archive.writestr("NavxManifest.xml", f'\ufeff<Package xmlns="{namespace}"><App {attributes}/></Package>')
        archive.writestr("SymbolReference.json", "\ufeff{}")
        for path, text in files.items():
            if path.endswith(".al"):
                archive.writestr(f"src/{path}", text)
            # The real compiler leaves the file out if the type is spelled otherwise, and does not check the id.
            elif "<ObjectType>CodeUnit</ObjectType>" in text:
                archive.writestr(f"serv/file0_{Path(path).name}", text)
    body = zipped.getvalue()
    return struct.pack("<4sII16sq4s", b"NAVX", 40, 2, uuid.uuid4().bytes_le, len(body), b"NAVX") + body


def _compile(folder, arguments):
    plan = json.loads((folder / "plan.json").read_text())
    options = dict(argument[1:].split(":", 1) for argument in arguments if argument.startswith("/"))
    # The real compiler reads this option as a list.
    caches = re.split("[,;]", options["packagecachepath"])
    if not all(Path(cache).is_dir() for cache in caches):
        print("error AL1018: Directory could not be found.")
        return 1
    symbols = sorted(path.name for cache in caches for path in Path(cache).iterdir())
    (folder / "seen.json").write_text(json.dumps({"arguments": arguments, "symbols": symbols, "env": list(os.environ)}))
    project = Path(options["project"]).absolute()
    print(plan["says"].replace("{project}", str(project)))
    if plan["writes"]:
        paths = [path for path in project.rglob("*") if path.suffix in (".al", ".xml", ".json")]
        files = {path.relative_to(project).as_posix(): path.read_text("utf-8-sig") for path in paths}
        Path(options["out"]).write_bytes(package_of(files))
    return plan["status"]


if __name__ == "__main__":
    sys.exit(_compile(Path(sys.argv[1]), sys.argv[2:]))
