"""What a set of BCCL commands copies, where to, and what about that is unsafe."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from bcdesk.bccl.batch import BcclCall, find_file
from bcdesk.bccl.batch_variables import UNKNOWN
from bcdesk.bccl.connection import ConnectionOptions
from bcdesk.bccl.file_lines import FileLine
from bcdesk.bccl.line import BcclLine, parse_line
from bcdesk.destinations.servers import server_of
from bcdesk.destinations.sqlite import SqliteFile
from bcdesk.destinations.writing.precommand import empties, own_schema, split_name
from bcdesk.filters import parse_view, without_look_back
from bcdesk.filters.look_back import describe_window, is_on_modified_at
from bcdesk.model.errors import InputError

_WINDOW = (
    "A look-back window loses every change that is older than it after an outage, and the next run still succeeds. "
    "Bookmarks replace it"
)
_REPLAY = "changelog deletes rows that were deleted and made again, and misses renames. Syncs need no Change Log"
_TRUNCATE = "TRUNCATE before loading leaves reports empty when the load fails. Loads replace rows in one transaction"
_SECRET = "A secret is written in the script. Change it, and delete the script once it is no longer used"
_NO_DATABASE = "sqlite:///replica.db"
"""Every project names a database, although one with only exports does not use it."""
_UNKNOWN_PASSWORD = re.compile(rf"(?i);\s*(?:password|pwd)\s*=\s*{UNKNOWN.pattern}|:{UNKNOWN.pattern}(?=@)")


@dataclass
class CopiedTable:
    number: int
    output: str
    mapping: Path | None = None
    views: list[str] = field(default_factory=list)
    """There is one for each getdata line, without its look-back."""
    companies: list[str] = field(default_factory=list)


@dataclass
class TableGroup:
    """Everything that goes from one environment to one schema of one database, and so into one project."""

    connection: ConnectionOptions
    schema: str
    label: str
    tables: dict[str, CopiedTable] = field(default_factory=dict)
    files: list[FileLine] = field(default_factory=list)


@dataclass
class ScriptSurvey:
    folder: Path
    """This is the project's folder."""
    options: ConnectionOptions
    """The importer's own options supply what the scripts leave out."""
    fallback: ConnectionOptions
    """This supplies what neither the options nor the scripts say."""
    groups: dict[tuple[str, ...], TableGroup] = field(default_factory=dict)
    unsafe: dict[str, list[str]] = field(default_factory=dict)
    """Each finding comes with the lines that it is about."""
    skipped: list[str] = field(default_factory=list)
    secrets: set[str] = field(default_factory=set, repr=False)
    notes: list[str] = field(default_factory=list)
    _files: dict[str, FileLine] = field(default_factory=dict)

    def add_calls(self, calls: Sequence[BcclCall]) -> None:
        self._add_lines(calls)
        # A file needs no database, so it goes with the first tables that come from the same environment.
        for file in self._files.values():
            url = file.connection.url.casefold()
            key = next((key for key in self.groups if key[0] == url), (url,))
            connection = msgspec.structs.replace(file.connection, connect=file.connection.connect or _NO_DATABASE)
            self.groups.setdefault(key, TableGroup(connection, "", "Exports")).files.append(file)

    def _add_lines(self, calls: Sequence[BcclCall]) -> None:
        remembered = ConnectionOptions(self.options.version)
        for call in calls:
            try:
                line = parse_line(self._without_unknown_secrets(call))
                own = ConnectionOptions.of_line(line)
                if line.forget:
                    remembered = ConnectionOptions(self.options.version)
                if line.remember:
                    remembered = own.filled_from(remembered)
                secrets = {own.secret, own.connect and server_of(own.connect, Path()).password, line.output_password}
                self.secrets |= secrets
                # A secret that came from a variable of the environment is not written in the script.
                if any(secrets - set(os.environ.values())):
                    self._note_unsafe(_SECRET, call)
                if call.is_conditional:
                    self.notes.append(f"{call.place}: it runs only under a condition, and is read as if it always ran.")
                if line.task:
                    connection = own.filled_from(remembered).filled_from(self.options).filled_from(self.fallback)
                    self._add_task(call, line, connection)
            except InputError as error:
                self.skipped.append(f"{call.place}: {error}")

    def _without_unknown_secrets(self, call: BcclCall) -> list[str]:
        """A secret often comes from a variable of the server's, and can be stored later. Nothing else can wait."""
        words: list[str] = []
        for word in call.arguments:
            if not (unknown := UNKNOWN.search(word)):
                words.append(word)
                continue
            rest = _UNKNOWN_PASSWORD.sub("", word)
            if words and words[-1].lower() in ("-p", "--clientsecret"):
                words.pop()
            elif unknown_here := UNKNOWN.search(rest):
                raise InputError(
                    "import.line",
                    f"the value of {unknown_here[1]} is not known, or depends on a condition.",
                    "Write it into the script, or set the variable in this console, and import again.",
                )
            else:
                words.append(rest)
            self.notes.append(f"{call.place}: no script sets {unknown[1]}, so that secret was left out.")
        return words

    def _note_unsafe(self, finding: str, call: BcclCall) -> None:
        self.unsafe.setdefault(finding, []).append(str(call.place))

    def _add_task(self, call: BcclCall, line: BcclLine, connection: ConnectionOptions) -> None:
        if line.task not in ("getdata", "changelog"):
            raise InputError("import.line", f"a project does not do {line.task}.", "`bccl` runs the line unchanged.")
        if not (line.table.isascii() and line.table.isdecimal() and 0 < int(line.table[:11]) < 2**31 and line.output):
            raise InputError("import.line", "it lacks a table's number or -o.")
        if line.format == "sql":
            self._add_table(call, line, connection)
            return
        if not (connection.url and connection.account):
            step = "Give --url with --user or --client-id."
            raise InputError("import.line", "it does not say which Business Central it reads, or who signs in.", step)
        file = FileLine.of(call, line, int(line.table), connection)
        if self._files.setdefault(file.key, file) != file:
            what = f"an earlier line writes other rows to {line.output}, and a file can belong to only one export."
            raise InputError("import.line", what, "Give each line a file of its own.")

    def _add_table(self, call: BcclCall, line: BcclLine, connection: ConnectionOptions) -> None:
        if not connection.connect:
            raise InputError("import.line", "it names no database.", "Give --connect.")
        schema, output = split_name(line.output)
        replaces = empties(line.precommand, schema, output)
        full_view = parse_view(line.view)
        view, windows = without_look_back(full_view, any_field=not replaces)
        schema = own_schema(schema)
        server = server_of(connection.connect, call.folder if line.connect else self.folder)
        if isinstance(server, SqliteFile) and line.connect:
            # The path started at the script's folder, and the project's is another.
            connection = msgspec.structs.replace(connection, connect=f"sqlite:///{server.path}")
        key = (connection.url.casefold(), server.host.casefold(), schema.casefold())
        group = self.groups.setdefault(key, TableGroup(connection, schema, server.label))
        group.connection = group.connection.filled_from(connection)
        table = group.tables.setdefault(output.casefold(), CopiedTable(int(line.table), output))
        if table.number != int(line.table):
            raise InputError("import.line", f"an earlier line fills {output} from table {table.number}.")
        if connection.company not in table.companies:
            table.companies.append(connection.company)
        if line.mapping:
            mapping = find_file(line.mapping, call.folder)
            if table.mapping and table.mapping != mapping:
                self.notes.append(f"{call.place}: {output} keeps its first mapping, {table.mapping.name}.")
            table.mapping = table.mapping or mapping
        if line.task == "getdata":
            table.views.append(view)
            on_modified_at = filter(is_on_modified_at, full_view.conditions)
            on_other_fields = set(windows) - set(map(describe_window, on_modified_at))
            self.notes += [f"{call.place}: {output} gets all rows, without {text}." for text in sorted(on_other_fields)]
        for finding, applies in ((_WINDOW, windows), (_REPLAY, line.task == "changelog"), (_TRUNCATE, replaces)):
            if applies:
                self._note_unsafe(finding, call)
        if line.precommand and not replaces:
            self.skipped.append(f"{call.place}: its --sqlprecommand is not carried over. The table itself is.")
