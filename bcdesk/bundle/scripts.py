"""Writing .cmd files, and the scripts of the default style, each of which starts one bcdesk process.

Scripts are ASCII, since the code page in which cmd will read them is not known.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bcdesk.files.templates import render
from bcdesk.model.errors import InputError
from bcdesk.project import Settings

LOG_BYTES = 5_000_000
_MAX_LINE = 8000
"""cmd refuses more than 8,191 characters, counting the redirections."""

FIRST_RUN = "FirstRunBCCL.cmd"
RUN = "RunBCCL.cmd"
ACCOUNT = "tasks/Account.cmd"
ANSWER = "logs/account-answer.json"
LOADS = "Loads every table in full."
SYNCS = "Brings every table up to date."
EXPORTS = "Writes every export."


def quote(argument: str) -> str:
    """Quotes an argument so that cmd, and then a program's C runtime, hand over just this text.

    That does not hold behind `call` or in a block, where cmd reads a line differently.
    """
    if not (argument.isascii() and argument.isprintable()):
        raise ValueError(f"a script cannot hold {argument!r}")
    if re.fullmatch(r"[\w.\\:=-]+", argument):
        return argument
    doubled = re.sub(r'\\+(?="|\Z)', lambda slashes: 2 * slashes[0], argument)
    return '"' + doubled.replace('"', '""').replace("%", "%%") + '"'


def command_line(*words: str) -> str:
    """Gives the program nothing on standard input, so that no question can hold it up."""
    line = " ".join(map(quote, words)) + " <nul"
    if len(line) > _MAX_LINE:
        raise InputError(
            "bundle.line_too_long",
            f"A line of {len(line):,} characters is more than cmd takes: {line[:80]}...",
            'Shorten the table\'s view, or use style = "bcdesk".',
        )
    return line


@dataclass(frozen=True)
class CmdScript:
    path: str
    purpose: str
    everything: Sequence[str]
    """The lines that run when it is given no argument. Each runs whether or not those before it failed."""
    steps: Mapping[str, Sequence[str]]
    """The lines for each argument that it takes."""
    logs: bool = True

    @property
    def program(self) -> str:
        """Returns the quoted path of the program that the lines start, if they name it by a path.

        The script checks that path first, because for a missing folder cmd's own exit code would be 3, which means that
        differences were found.
        """
        found = re.match(r'"[^"]*"|\S+', self.everything[0]) if self.everything else None
        return found[0] if found and "\\" in found[0] else ""

    def text(self) -> str:
        name = self.path.rpartition("/")[2].removesuffix(".cmd")
        up = ".." if "/" in self.path else ""
        return render("script.cmd", script=self, name=name, up=up, log_bytes=LOG_BYTES)


def bcdesk_scripts(settings: Settings, bcdesk: str) -> list[CmdScript]:
    """Names of tables and companies stay in bcdesk.toml, so a change to them needs no new script."""
    steps = {
        schedule.id: [command_line(bcdesk, schedule.command, f"--schedule={schedule.id}")]
        for schedule in settings.timetable
    }
    if settings.has_only_exports:
        export = [command_line(bcdesk, "export")]
        return [CmdScript(FIRST_RUN, EXPORTS, export, {}), CmdScript(RUN, EXPORTS, export, steps)]
    return [
        CmdScript(FIRST_RUN, LOADS, [command_line(bcdesk, "load")], {}),
        CmdScript(RUN, SYNCS, [command_line(bcdesk, "sync")], steps),
    ]


def account_script(bcdesk: str) -> CmdScript:
    answer = " >" + ANSWER.replace("/", "\\")
    check = command_line(bcdesk, "check", "--json") + answer
    keep = command_line(bcdesk, "secret", "--from-machine", "--json") + answer
    return CmdScript(ACCOUNT, "What bcdesk runs as the account of the tasks, to test it.", [check], {"keep": [keep]})
