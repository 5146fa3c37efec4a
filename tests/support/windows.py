"""Windows' cmd or else Wine's, and a real Windows program in the place of bcdesk.exe.

That program is made as pip makes one, so its arguments pass through Microsoft's own C runtime. bcdesk's libraries do
not load under Debian's Wine, so it hands its arguments to the test, which answers or runs the real bcdesk.
"""

import io
import json
import os
import shutil
import socketserver
import subprocess
import sys
import threading
import zipfile
from importlib.resources import files
from pathlib import Path, PureWindowsPath

import pytest

STAND_IN = """
import json, os, socket, sys
with socket.create_connection(("127.0.0.1", {port})) as link, link.makefile("rwb") as stream:
    call = {{"name": {name!r}, "arguments": sys.argv[1:], "folder": os.getcwd()}}
    stream.write(json.dumps(call).encode() + b"\\n")
    stream.flush()
    code, out, err = json.loads(stream.read())
os.write(1, out.encode())
os.write(2, err.encode())
os._exit(code)
"""


def on_z(path):
    return PureWindowsPath("Z:", path)  # On Windows the path's own drive takes its place.


def bare_environment():
    """What a process on this system needs to start, and to keep away from the machine's secrets and event log."""
    names = ("SYSTEMROOT", "COMSPEC", "PATH", "TEMP", "PROGRAMDATA", "PYTHONPATH") if sys.platform == "win32" else ()
    return {name: os.environ[name] for name in names if name in os.environ}


def exit_code(code):
    """As the tests see it. Linux keeps only the lowest byte."""
    return code % (2**32 if sys.platform == "win32" else 256)


def _run(command, folder, environment):
    return subprocess.run(
        list(map(str, command)),
        cwd=folder,
        env=environment,
        input="",
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )


class ThisWindows:
    python = sys.executable

    def run(self, *command, folder=None, **variables):
        return _run(command, folder, bare_environment() | variables)


class Wine:
    def __init__(self, prefix, python):
        self.python = python
        self._wine = shutil.which("wine")
        self.environment = {
            "HOME": str(prefix),
            "WINEPREFIX": str(prefix),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mscoree=;mshtml=;winemenubuilder.exe=d;winedbg.exe=d",
            "LC_ALL": "C.UTF-8",
            "PATH": "/usr/bin:/bin",
            "PYTHONDONTWRITEBYTECODE": "1",
        }

    def run(self, *command, folder="/", **variables):
        """With none of the test's own environment."""
        return _run([self._wine, *command], folder, self.environment | variables)

    def server(self, *command):
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run(command, env=self.environment, check=False, **quiet)


@pytest.fixture(scope="session")
def wine(tmp_path_factory):
    python = os.environ.get("BCDESK_WINDOWS_PYTHON")
    if not (python and shutil.which("wine")):
        pytest.skip("needs Wine and a Windows Python in BCDESK_WINDOWS_PYTHON: see .ci/parsers")
    prefix = tmp_path_factory.mktemp("wine")
    made = Wine(prefix, on_z(python))
    # Started with no pipes, or Wine's own services would hold those of the first test open.
    made.server("wineserver", "-p600")
    made.server("wine", "cmd", "/c", "exit")  # After wineboot --init, two service managers would answer in turn.
    yield made
    made.server("wineserver", "-k")
    made.server("wineserver", "-w")
    shutil.rmtree(prefix)


@pytest.fixture
def windows(request):
    return ThisWindows() if sys.platform == "win32" else request.getfixturevalue("wine")


class Programs:
    """bcdesk.exe and bccl.exe. `answer` gets each call, and returns an exit code or a finished process."""

    def __init__(self, windows, folder, port):
        self.calls = []
        self.answer = lambda call: 0
        self.folder = folder
        self._windows = windows
        folder.mkdir(parents=True)
        for name in ("bcdesk", "bccl"):
            archive = io.BytesIO()
            with zipfile.ZipFile(archive, "w") as packed:
                packed.writestr("__main__.py", STAND_IN.format(port=port, name=name))
            launcher = (files("distlib") / "t64.exe").read_bytes()
            (folder / f"{name}.exe").write_bytes(launcher + f'#!"{windows.python}" -S\n'.encode() + archive.getvalue())

    @property
    def arguments(self):
        return [call["arguments"] for call in self.calls]

    def for_real(self, **variables):
        """From now on each call starts the real bcdesk, with next to no environment."""
        entry = {"bcdesk": "bcdesk.cli", "bccl": "bcdesk.cli.bccl"}
        self.answer = lambda call: subprocess.run(
            [sys.executable, "-P", "-c", f"from {entry[call['name']]} import main; main()", *call["arguments"]],
            cwd=call["folder"] if sys.platform == "win32" else Path("/", *PureWindowsPath(call["folder"]).parts[1:]),
            env=bare_environment() | {"PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring", **variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )

    def start(self, script, *arguments, **variables):
        """From another folder. The path reaches cmd in a variable, as Wine would quote an argument in its own way."""
        self.calls.clear()
        starter = self.folder / "launch.cmd"
        starter.write_text(f'@"%SCRIPT%" {" ".join(arguments)}\n', newline="\r\n")
        return self._windows.run(
            "cmd", "/d", "/c", "launch.cmd", folder=self.folder, SCRIPT=str(on_z(script)), **variables
        )


@pytest.fixture
def programs(windows, tmp_path):
    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            call = json.loads(self.rfile.readline())
            made.calls.append(call)
            done = made.answer(call)
            reply = [done, "said", ""] if isinstance(done, int) else [done.returncode, done.stdout, done.stderr]
            self.wfile.write(json.dumps(reply).encode())

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        made = Programs(windows, tmp_path / "Program Files (x86)" / "b & c", server.server_address[1])
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield made
        server.shutdown()
