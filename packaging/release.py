"""Builds and checks the Windows release, on Windows or under Wine. See docs/internals/releasing.md."""

import argparse
import os
import re
import shutil
import sys
from pathlib import Path

import sign as signing
from windows_python import PINS, ROOT, WORK, WindowsPython, find_tool, run, windows_path

HERE = ROOT / "packaging"
DIST = ROOT / "dist"
FOLDER = DIST / "bcdesk"
VERSION = re.findall(r'__version__ = "(.+)"', (ROOT / "bcdesk" / "__init__.py").read_text("utf-8"))[0]
INSTALLER = DIST / f"bcdesk-{VERSION}-installer.exe"
PORTABLE = DIST / f"bcdesk-{VERSION}-portable.zip"
SOURCES = ("bcdesk", "ui", "resources", "docs", "pyproject.toml", "setup.py", "LICENSE")


def prepare_builder() -> WindowsPython:
    """Leaves out the tools for tests, which PyInstaller would otherwise find and ship."""
    python = WindowsPython(WORK / "builder")
    python.prepare("pyinstaller", f"{copy_sources()}[postgres]")
    return python


def copy_sources() -> Path:
    """The build works on a fresh copy, because setuptools would also pack what an earlier build left behind."""
    copy = WORK / "sources"
    shutil.rmtree(copy, ignore_errors=True)
    copy.mkdir(parents=True)
    for path in (ROOT / name for name in SOURCES):
        if path.is_dir():
            shutil.copytree(path, copy / path.name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(path, copy)
    return copy


def check_apps(paths: list[Path]) -> dict[str, Path]:
    """Returns the apps by the name under which each is shipped. Each must have been built from this release's AL."""
    sys.path[:0] = [str(ROOT), str(ROOT / "resources")]
    from bcdesk.al_apps.apps import ShippedApp
    from bcdesk.al_apps.package import read_package_file
    from bcdesk.model.errors import BcdeskError

    apps = {}
    for path in paths:
        try:
            package = read_package_file(path)
        except BcdeskError as error:
            raise SystemExit(str(error)) from None
        if not isinstance(package.app, ShippedApp):
            raise SystemExit(f"{path} holds {package.name}, which is made for one customer and cannot be shipped.")
        if package.version.source != package.app.version.source:
            raise SystemExit(f"{path} holds {package}, but the source is {package.app.version}. Build it again.")
        apps[package.app.file_name] = path
    return apps


def build(apps: dict[str, Path], sign: str | None) -> None:
    nsis = Path(os.environ.get("PROGRAMFILES(X86)", ""), "NSIS")
    makensis = find_tool("makensis", "Install NSIS 3.08 or later.", nsis)
    python, sources = prepare_builder(), WORK / "sources"
    for name, app in apps.items():
        folder = sources / "resources" / "bcdesk_resources" / "app"
        folder.mkdir(exist_ok=True)
        shutil.copy(app, folder / name)
    python.install("--no-deps", "--force-reinstall", str(sources))
    python.run(HERE / "artwork.py", WORK / "bcdesk.ico")
    places = [f"--distpath={windows_path(DIST)}", f"--workpath={windows_path(WORK / 'pyinstaller')}"]
    # PyInstaller runs in a folder without the sources, so that the installed package is what gets frozen.
    python.run("-m", "PyInstaller", "--noconfirm", "--log-level=WARN", *places, HERE / "bcdesk.spec", cwd=WORK)
    python.run(HERE / "licences.py", FOLDER / "THIRD-PARTY-LICENCES.txt")
    shutil.copy(ROOT / "LICENSE", FOLDER / "LICENSE.txt")
    values = {"VERSION": VERSION, "FOLDER": FOLDER, "OUTPUT": INSTALLER, "ICON": WORK / "bcdesk.ico"}
    if sign:
        os.environ[signing.COMMAND] = sign
        values["SIGN"] = f'"{sys.executable}" "{signing.__file__}"'
        for program in FOLDER.glob("*.exe"):
            signing.sign(program)
    shutil.make_archive(str(PORTABLE.with_suffix("")), "zip", DIST, FOLDER.name)
    defined = [f"-D{name}={value}" for name, value in values.items()]
    run(makensis, "-V2", "-WX", "-NOCD", *defined, HERE / "installer.nsi", cwd=Path.cwd())
    print(FOLDER, PORTABLE, INSTALLER, sep="\n")


def check() -> None:
    if not INSTALLER.exists():
        raise SystemExit(f"{INSTALLER} does not exist. Run `python packaging/release.py build` first.")
    prepare_builder().run("-u", HERE / "check.py", INSTALLER, PORTABLE, WORK / "pictures", cwd=WORK)


def test(arguments: list[str]) -> None:
    python = WindowsPython(WORK / "tester")
    python.prepare(f"--requirement={PINS.name}")
    (python.packages / "bcdesk.pth").write_text(
        "".join(f"{windows_path(ROOT / name)}\n" for name in ("", "ui", "resources"))
    )
    python.run("-m", "pytest", *arguments)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    jobs = parser.add_subparsers(dest="job", required=True)
    building = jobs.add_parser("build", help="write the folder, the portable zip and the installer to dist")
    building.add_argument(
        "--app", type=Path, action="append", default=[], help="a compiled app to ship inside; repeatable"
    )
    building.add_argument("--sign", metavar="COMMAND", help="signs the file whose path is added to it")
    jobs.add_parser("check", help="install what was built, use it against the demo, and uninstall it")
    jobs.add_parser("test", help="run the tests with Windows' Python; further arguments go to pytest")
    options, more = parser.parse_known_args()
    if options.job == "test":
        test(more)
    elif more:
        parser.error(f"{more[0]} is no option of {options.job}")
    elif options.job == "check":
        check()
    else:
        build(check_apps(options.app), options.sign)


if __name__ == "__main__":
    main()
