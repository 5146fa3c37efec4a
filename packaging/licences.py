"""Writes the licences of everything that is frozen with bcdesk: python licences.py FILE"""

import re
import sys
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

PREFACE = """\
bcdesk is under the MIT licence, in LICENSE.txt. It comes with the software of others, under the terms below.

Qt, PySide6, Shiboken and psycopg are used unchanged under the GNU Lesser General Public License 3.0. Its text
stands under psycopg below, and that of the General Public License, on which it builds, comes first. Their
libraries lie in bcdesk-files, where you may replace them. Qt's source is at https://code.qt.io, and the
licences of its parts are at https://doc.qt.io/qt-6/licenses-used-in-qt.html. psycopg's source is at
https://github.com/psycopg/psycopg.

Python and some packages hold OpenSSL (Apache 2.0), SQLite (public domain), zlib (zlib), bzip2 (bzip2), xz
(0BSD), libffi and Expat (MIT), libpq (PostgreSQL) and Microsoft's C and C++ runtime.
"""
_LICENCE_FILE = re.compile(r"\.dist-info/(licenses/|.*(licen[cs]e|copying|notice))", re.IGNORECASE)


def collect_dependencies(name: str, extras: frozenset[str], found: dict[str, metadata.Distribution]) -> None:
    package = metadata.distribution(name)
    if package.name in found and not extras:
        return
    found[package.name] = package
    for requirement in map(Requirement, package.requires or ()):
        if not requirement.marker or any(requirement.marker.evaluate({"extra": extra}) for extra in extras | {""}):
            collect_dependencies(requirement.name, frozenset(requirement.extras), found)


def licence_text(package: metadata.Distribution) -> str:
    about = package.metadata
    named = about.get_all("License-Expression") or about.get_all("License") or []
    named += [line for line in about.get_all("Classifier") or () if line.startswith("License")]
    paths = [Path(str(file.locate())) for file in package.files or () if _LICENCE_FILE.search(file.as_posix())]
    texts = [*named, *(path.read_text("utf-8", "replace") for path in paths)]
    return "\n\n".join(texts) or sys.exit(f"{package.name} names no licence. Find out whether it may be shipped.")


def main(target: Path) -> None:
    found = {"pyinstaller": metadata.distribution("pyinstaller")}  # Its loader starts each program.
    collect_dependencies("bcdesk", frozenset({"postgres"}), found)
    del found["bcdesk"]
    sections = {
        "GNU General Public License 3.0": Path(__file__).with_name("GPL-3.0.txt").read_text("utf-8"),
        f"Python {sys.version.split()[0]}": next(Path(sys.base_prefix).glob("LICENSE*")).read_text("utf-8"),
        "The demo's table definitions": Path(
            str(metadata.distribution("bcdesk").locate_file("bcdesk_resources/demo/NOTICE"))
        ).read_text("utf-8"),
    } | {f"{name} {found[name].version}": licence_text(found[name]) for name in sorted(found, key=str.lower)}
    body = "".join(f"\n\n{'=' * 80}\n{title}\n{'=' * 80}\n\n{text.strip()}\n" for title, text in sections.items())
    target.write_text(PREFACE + body, "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
