"""Sets up .venv with whatever is missing, then runs one job in it.

python dev.py demo [ARGUMENTS]   bcdesk against a stand-in Business Central
python dev.py test [ARGUMENTS]   the tests; arguments go to pytest
python dev.py lint               ruff, mypy and the import rules
python dev.py docs               rewrites the manual's reference of commands and settings from the code
python dev.py pin [ARGUMENTS]    rewrites requirements.lock; --upgrade moves to the newest versions
"""

import ctypes.util
import hashlib
import importlib.util
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

OLDEST_PYTHON = (3, 11)
# Checked before anything that an old Python would stumble over.
if tuple(sys.version_info) < OLDEST_PYTHON:
    sys.exit(
        "bcdesk needs Python {}.{} or later, and this is {}.{}. ".format(*OLDEST_PYTHON, *sys.version_info)
        + "Install a later one, and run this again with it."
    )

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(SCRIPTS / ("python.exe" if os.name == "nt" else "python"))
PINS = ROOT / "requirements.lock"
STAMP = VENV / "installed.txt"
UNFINISHED = "unfinished"

# The last Qt that can start on Windows Server 2016. It has no build for later Pythons.
OLDEST_QT = 'pyside6-essentials==6.9.3; python_version < "3.14"'

QT = ["libegl1", "libgl1", "libglib2.0-0", "libfontconfig1", "libdbus-1-3", "libxkbcommon0", "fonts-dejavu-core"]
QT_ON_X11 = ["libxcb-cursor0", "libxcb-icccm4", "libxcb-keysyms1", "libxcb-shape0", "libxkbcommon-x11-0"]
TO_RUN = [*QT, *QT_ON_X11, "libodbc2"]
MICROSOFT_DRIVER = ["libltdl7", "libkrb5-3", "libgssapi-krb5-2"]
TO_TEST = [*TO_RUN, *MICROSOFT_DRIVER, "dbus", "gnome-keyring", "postgresql", "systemd", "wine", "wine64"]
# This package starts a server that others can reach, so it is installed only on a machine for CI.
ONLY_IN_CI = ["openssh-server"]


def say(text: str) -> None:
    """Standard output belongs to the job."""
    print(text, file=sys.stderr, flush=True)


def succeeds(*command: str, quiet: bool = False, **variables: str) -> bool:
    output = subprocess.DEVNULL if quiet else 2
    try:
        done = subprocess.run(
            command, cwd=ROOT, env={**os.environ, **variables}, stdout=output, stderr=output, check=False
        )
    except OSError:
        return False
    return done.returncode == 0


def missing_packages(wanted: list[str]) -> list[str]:
    """What a package provides counts, because Ubuntu 24.04 and Debian 13 have renamed some libraries."""
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package} ${Provides}\\n"]
    lines = subprocess.run(query, capture_output=True, text=True, check=False).stdout.splitlines()
    present = {name for line in lines if line.startswith("installed ") for name in line.replace(",", " ").split()}
    return [name for name in wanted if name not in present]


def install_system_packages(wanted: list[str]) -> None:
    """A failure here is no reason to stop: the terminal's demo and most tests need none of them."""
    if not (shutil.which("apt-get") and shutil.which("dpkg-query")):
        if wanted and sys.platform == "darwin" and not shutil.which("odbcinst"):
            say("SQL Server needs an ODBC driver manager. To install it: brew install unixodbc")
        elif wanted and sys.platform == "linux" and not all(map(ctypes.util.find_library, ("EGL", "odbc"))):
            say(f"Some system libraries are missing. Install your distribution's forms of: {' '.join(wanted)}")
        return
    missing = missing_packages(wanted)
    if not importlib.util.find_spec("ensurepip"):
        missing.append(f"python{sys.version_info[0]}.{sys.version_info[1]}-venv")
    if not missing:
        return
    install = ["apt-get", "install", "--yes", "--no-install-recommends", *missing]
    if sys.platform != "win32" and os.geteuid() == 0:
        say(f"Installing {' '.join(missing)}")
        succeeds("apt-get", "update", "-qq")
        if succeeds(*install, "-qq", "-o", "DPkg::Lock::Timeout=300", DEBIAN_FRONTEND="noninteractive"):
            return
    say(f"Some system packages are missing. To install them:\n  sudo apt-get update && sudo {' '.join(install)}")


def pip_install(*arguments: str) -> None:
    if not succeeds(PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *arguments):
        sys.exit("pip could not install the packages, and says why above. Put that right, and run this again.")


def create_environment() -> None:
    if not succeeds(PYTHON, "-m", "pip", "--version", quiet=True):
        say(f"Creating {VENV}")
        if not succeeds(sys.executable, "-m", "venv", "--clear", str(VENV)):
            sys.exit(f"{VENV} could not be created, and Python says why above. Put that right, and run this again.")


def install_python_packages(with_tools: bool) -> None:
    """The stamp names what a finished installation was made from, so an unchanged one costs no call to pip."""
    made_from = PINS.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + os.fsencode(ROOT)
    digest = hashlib.sha256(made_from).hexdigest()
    wanted = f"{digest} {'tools' if with_tools else 'program'}"
    stamp = STAMP.read_text() if STAMP.exists() else ""
    if stamp in (wanted, f"{digest} tools") and Path(PYTHON).exists():
        return
    create_environment()
    STAMP.write_text(UNFINISHED)
    say("Installing Python packages. The first time, this takes a minute or two.")
    # pip takes a package that it was interrupted in for a whole one.
    again = ["--force-reinstall"] if stamp == UNFINISHED else []
    pip_install(*again, "--requirement" if with_tools else "--constraint", PINS.name, "--editable", ".")
    STAMP.write_text(wanted)


def hand_over(*arguments: str) -> int:
    """Runs the environment's Python in place of this one, so that it alone gets Ctrl+C."""
    if os.name != "nt":
        os.execv(PYTHON, [PYTHON, *arguments])
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call([PYTHON, *arguments])


def demo(arguments: list[str]) -> int:
    install_system_packages(TO_RUN)
    install_python_packages(with_tools=False)
    return hand_over("-P", "-m", "bcdesk", "demo", *arguments)


def test(arguments: list[str]) -> int:
    install_system_packages([*TO_TEST, *ONLY_IN_CI] if os.environ.get("CI") else TO_TEST)
    install_python_packages(with_tools=True)
    os.chdir(ROOT)
    # Where PYTHONDONTWRITEBYTECODE is set, each process that a test starts would otherwise compile the source again.
    succeeds(PYTHON, "-m", "compileall", "-q", "bcdesk", "ui")
    # The tests spend a third of their time waiting for servers and other processes, so there is a worker to spare.
    workers = (os.cpu_count() or 1) + 1
    return hand_over("-m", "pytest", f"--numprocesses={workers}", "--dist=worksteal", *arguments)


def lint(arguments: list[str]) -> int:
    install_system_packages([])
    install_python_packages(with_tools=True)
    checks = [
        [PYTHON, "-m", "ruff", "check", "."],
        [PYTHON, "-m", "ruff", "format", "--check", "."],
        [PYTHON, "-m", "mypy", "--strict"],
        [str(SCRIPTS / "lint-imports")],
    ]
    # Every check runs, so that one go shows all there is to fix.
    passed = [succeeds(*check) for check in checks]
    return 0 if all(passed) else 1


def docs(arguments: list[str]) -> int:
    install_system_packages([])
    install_python_packages(with_tools=False)
    return 0 if succeeds(PYTHON, "-m", "tests.cli.reference") else 1


def pin(arguments: list[str]) -> int:
    import tomllib

    install_system_packages([])
    create_environment()
    pip_install("uv")
    # A test builds the wheel, and must need no network to do it.
    to_build = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["build-system"]["requires"]
    with tempfile.TemporaryDirectory() as scratch:
        more = Path(scratch, "more.in")
        more.write_text("\n".join([*to_build, OLDEST_QT]))
        command = [PYTHON, "-m", "uv", "pip", "compile", "pyproject.toml", str(more), "--all-extras", "--group=dev"]
        command += ["--universal", "--python-version={}.{}".format(*OLDEST_PYTHON), "--no-annotate", "--quiet"]
        command += ["--custom-compile-command=python dev.py pin", f"--output-file={PINS.name}", *arguments]
        return 0 if succeeds(*command) else 1


def main(arguments: list[str]) -> int:
    jobs = {"demo": demo, "test": test, "lint": lint, "docs": docs, "pin": pin}
    if not arguments or arguments[0] not in jobs:
        say(__doc__ or "")
        return 0 if arguments in (["-h"], ["--help"]) else 2
    try:
        return jobs[arguments[0]](arguments[1:])
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
