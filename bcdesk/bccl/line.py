"""Reading a BCCL command line.

No library does it: -s takes any number of settings, one of which may stand alone at the end of the line.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PureWindowsPath
from urllib.parse import unquote

from bcdesk.model.errors import InputError
from bcdesk.model.names import did_you_mean

VALUE_FLAGS = {
    "-t": "task",
    "-m": "mapping",
    "-i": "input",
    "-o": "output",
    "-f": "format",
    "-r": "record_path",
    "-x": "worksheet",
    "-y": "cell_range",
    "-l": "separator",
    "-w": "url",
    "-u": "user",
    "-p": "password",
    "--auth": "auth",
    "--tenantid": "tenant",
    "--clientid": "client_id",
    "--clientsecret": "client_secret",
    "--company": "company",
    "--sqlconnect": "connect",
    "--sqlprecommand": "precommand",
}
SWITCHES = {
    "-v": "verbose",
    "--remember": "remember",
    "--forget": "forget",
    "--allow-http": "allow_http",
    "--allow-ftp": "allow_ftp",
    "--dry-run": "dry_run",
    "--restart": "restart",
}
_ESCAPED = "--escaped"
_WRITING_TASKS = ("putdata", "deletedata")
TASKS = ("getdata", "changelog", "mapping", *_WRITING_TASKS)
_INPUT_SETTINGS = {"decimal": ("point", "comma"), "dates": ("dmy", "mdy"), "encoding": ()}
_SETTINGS = {"table": (), "view": (), "options": ("ordinals", "names"), "csv": ("excel", "raw"), **_INPUT_SETTINGS}
_INPUT_FORMATS = ("csv", "json", "xml", "xlsx")
_LOCATION_FLAGS = ("-i", "-r", "-y", "-m", "-o", "-w", "--company", "--sqlconnect")
"""These may not be empty: taking an empty value as left out would read or write some other place."""
_OTHER_FILES = (".txt", ".tsv", ".xls", ".xlsm", ".xslx", ".cvs", ".dat", ".jsonl", ".parquet", ".zip", ".gz")
_SERVER_ADDRESS = re.compile(r"(?is)(?P<scheme>(?:ftps?|sftp)://)(?:(?P<account>[^/]*)@)?(?P<place>.*)")
_HELP = "See `bccl --help`."


def _line_error(what: str, next_step: str = _HELP) -> InputError:
    return InputError("bccl.arguments", what, next_step)


def _unsupported_error(what: str, next_step: str) -> InputError:
    return InputError("bccl.unsupported", what, next_step)


@dataclass
class BcclLine:
    task: str = ""
    settings: dict[str, str] = field(default_factory=dict)
    mapping: str = ""
    input: str = ""
    output: str = ""
    """A server's address stands here without its password, so that it can be shown."""
    output_password: str = field(default="", repr=False)
    """The password that stood in that address, with its %XX escapes decoded."""
    format: str = ""
    """The name of one of `bcdesk.sinks.SINKS`."""
    record_path: str = ""
    worksheet: str = ""
    cell_range: str = ""
    separator: str = ""
    """One character, or empty if -l is left out."""
    url: str = ""
    company: str = ""
    auth: str = ""
    user: str = ""
    tenant: str = ""
    client_id: str = ""
    password: str = field(default="", repr=False)
    client_secret: str = field(default="", repr=False)
    connect: str = field(default="", repr=False)
    precommand: str = ""
    verbose: bool = False
    remember: bool = False
    forget: bool = False
    allow_http: bool = False
    allow_ftp: bool = False
    dry_run: bool = False
    restart: bool = False

    @property
    def writes_to_bc(self) -> bool:
        return self.task in _WRITING_TASKS

    @property
    def uploads(self) -> bool:
        """Whether -o is an ftp://, ftps:// or sftp:// address."""
        return bool(_SERVER_ADDRESS.match(self.output))

    @property
    def table(self) -> str:
        return self.settings.get("table", "")

    @property
    def view(self) -> str:
        return self.settings.get("view", "")


def is_flag(word: str) -> bool:
    return word.partition("=")[0].lower() in (*VALUE_FLAGS, *SWITCHES, "-s", _ESCAPED)


def parse_line(arguments: Sequence[str]) -> BcclLine:
    line, words = BcclLine(), list(arguments)
    if _ESCAPED in words:
        words = [unquote(word) for word in words if word != _ESCAPED]
    previous = ""
    while words:
        word = words.pop(0)
        flag, has_value, value = word.partition("=")
        flag = flag.lower()
        if flag in VALUE_FLAGS:
            if not has_value and (not words or is_flag(words[0])):
                raise _line_error(f"{flag} needs a value.")
            value = value if has_value else words.pop(0)
            if flag in _LOCATION_FLAGS and not value.strip():
                raise _line_error(f"The value of {flag} is empty.", "Check that the script sets its variable.")
            if getattr(line, VALUE_FLAGS[flag]) not in ("", value):
                raise _line_error(f"{flag} is given twice.", "Remove one.")
            setattr(line, VALUE_FLAGS[flag], value)
        elif word.lower() in SWITCHES:
            setattr(line, SWITCHES[flag], True)
        elif has_value and (flag in _SETTINGS or (previous == "-s" and not flag.startswith("-"))):
            _add_setting(line, flag, _whole_view(value, words) if flag == "view" else value)
            flag = "-s"
        elif word.lower() != "-s":
            raise _unexpected_word_error(word, previous)
        previous = flag
    return _validate(line)


def _whole_view(start: str, words: list[str]) -> str:
    """A view that was not quoted arrives in pieces, cut at its spaces."""
    while (
        words
        and not is_flag(words[0])
        and (start.count("(") > start.count(")") or re.match(r"(?i)(where|order)\(", words[0]))
    ):
        start += " " + words.pop(0)
    return start


def _add_setting(line: BcclLine, key: str, value: str) -> None:
    if key == "changelogfiltersincelast":
        raise _unsupported_error(
            "ChangeLogFilterSinceLast belongs to Service Tasks, not to the command line.",
            "Give a view with {minutes(..)}, or use `bcdesk sync`, which always goes on from its last run.",
        )
    if key not in _SETTINGS:
        raise _line_error(f'There is no setting "{key}".', f"{did_you_mean(key, _SETTINGS)}{_HELP}")
    if _SETTINGS[key] and (value := value.lower()) not in _SETTINGS[key]:
        raise _line_error(f"{key} must be {' or '.join(_SETTINGS[key])}.")
    if line.settings.setdefault(key, value) != value:
        raise _line_error(f"{key} is given twice.", "Remove one.")


def _unexpected_word_error(word: str, previous: str) -> InputError:
    if previous in ("-p", "--clientsecret", "--sqlconnect") or "@" in word or "://" in word:
        # It may be the rest of a secret.
        return _line_error(
            f"What follows the value of {previous or 'bccl'} is not an option.", "Put a value with spaces in quotes."
        )
    if word.startswith(("\u2013", "\u2014")):
        return _line_error("An option starts with a long dash, as pasted from a document.", "Type it again with -.")
    if word.startswith("-"):
        flag = word.partition("=")[0]
        return _line_error(f"There is no option {flag}.", f"{did_you_mean(flag, [*VALUE_FLAGS, *SWITCHES])}{_HELP}")
    return _line_error(f'"{word.partition("=")[0][:60]}" belongs to no option.', "Put a value with spaces in quotes.")


def _validate(line: BcclLine) -> BcclLine:
    line.task, line.auth, form = line.task.lower(), line.auth.lower(), line.format.lower()
    if form in ("ftp", "ftps", "sftp"):
        raise _line_error(f"{form} is not a format.", f"Give the server in -o, as {form}://user@host/folder/file.csv.")
    _take_password_from_output(line)
    line.separator = _separator(line.separator)
    if not line.writes_to_bc:
        given = {"-i": line.input, "-r": line.record_path, "-y": line.cell_range, "--dry-run": line.dry_run}
        given |= {"--restart": line.restart} | {key: key in line.settings for key in _INPUT_SETTINGS}
        if line.task in ("", *TASKS):
            _refuse_given(given, "is only for putdata and deletedata")
    if line.auth not in ("", "s2s", "basic"):
        raise _unsupported_error(f"--auth {line.auth} is not supported.", "Use S2S, or -u and -p.")
    if not line.task and not line.settings and (line.remember or line.forget):
        return line
    if line.task not in TASKS:
        what = f'There is no task "{line.task}".' if line.task else "-t is missing."
        raise _line_error(what, f"{did_you_mean(line.task, TASKS)}The tasks are {', '.join(TASKS)}.")
    if not line.table:
        raise _line_error("The table is missing.", "Add -s table=<number>.")
    if line.writes_to_bc:
        _check_input(line, form)
        return line
    line.format = _choose_format(form, line)
    if line.task != "mapping":
        _check_output(line)
    elif line.uploads:
        raise _line_error("A mapping file is not uploaded.", "Give -o a file on this computer.")
    return line


def _refuse_given(options: Mapping[str, object], why: str) -> None:
    """Ignoring an option would do something other than what the line says."""
    for name, value in options.items():
        if value:
            raise _line_error(f"{name} {why}.", "Remove it.")


def _check_input(line: BcclLine, named_format: str) -> None:
    if not line.input:
        raise _line_error(f"The file for {line.task} is missing.", "Add -i <file>.")
    if "://" in line.input:
        raise _line_error("-i is an address, and only files are read.", "Download the file first.")
    given = {"-o": line.output, "view": line.view, "--sqlprecommand": line.precommand}
    _refuse_given(given, f"is not for {line.task}, which takes every row of the file that -i names")
    form = named_format or PureWindowsPath(line.input).suffix.lower().removeprefix(".")
    line.format = {"excel": "xlsx", "xlsm": "xlsx", "tsv": "csv"}.get(form, form)
    if line.format not in _INPUT_FORMATS:
        what = f"The format {form} cannot be read." if form else "The name after -i does not show a format."
        raise _line_error(what, f"Give -f with one of {', '.join(_INPUT_FORMATS)}.")
    if line.format != "xlsx":
        _refuse_given({"-x": line.worksheet, "-y": line.cell_range}, "is only for a workbook")
    if line.format != "xml":
        _refuse_given({"-r": line.record_path}, "is only for XML")
    if encoding := line.settings.get("encoding"):
        _refuse_given({"encoding": line.format in ("xml", "xlsx")}, "is only for CSV and JSON")
        try:
            b"text".decode(encoding, "ignore")
        except (LookupError, ValueError):
            raise _line_error(f'There is no encoding "{encoding}".', "Give one such as cp1250 or cp850.") from None


def _take_password_from_output(line: BcclLine) -> None:
    address = _SERVER_ADDRESS.match(line.output)
    if not address:
        if "://" in line.output:
            raise _line_error("-o is an address of an unknown kind.", "Use ftp://, ftps:// or sftp://.")
        return
    if "@" in address["place"] or not re.fullmatch(r"(?s)(\[[^]/]+\]|[^:/]+)(:\d+)?/.*[^/]", address["place"]):
        # The address is not shown, because it is not known which part of it is the password.
        raise _line_error(
            "The address after -o cannot be read.",
            "Write it as sftp://user@host/folder/file.csv, with %2F for / in a password and %40 for @ in a path.",
        )
    user, _, password = (address["account"] or "").partition(":")
    line.output = f"{address['scheme'].lower()}{user and user + '@'}{address['place']}"
    line.output_password = unquote(password)


def _separator(given: str) -> str:
    separator = "\t" if given.lower() in ("\\t", "tab") else given
    if len(separator) > 1 or separator.isalnum() or separator in ('"', "\r", "\n", ".", "-"):
        raise _line_error(
            "-l takes one character that is no part of a number, a name or a quoted value.", 'Give -l ";" or -l tab.'
        )
    return separator


def _choose_format(named: str, line: BcclLine) -> str:
    # The sinks import the database drivers, for which `bcdesk --help` should not wait.
    from bcdesk.sinks import SINKS

    suffix = PureWindowsPath(line.output).suffix.lower()
    named = "xlsx" if named == "excel" else named
    if named not in ("", *SINKS) or (not named and suffix in _OTHER_FILES):
        raise _line_error(f"The format {named or suffix} is not known.", f"Give -f with one of {', '.join(SINKS)}.")
    by_suffix = suffix[1:] if suffix[1:] in SINKS else "sql"
    chosen = named or by_suffix
    if chosen == "sql" and line.task != "mapping" and (by_suffix != "sql" or "\\" in line.output or line.uploads):
        step = f"Give -f with one of {', '.join(name for name in SINKS if name != 'sql')}, or name a table."
        raise _line_error("-o names a file, not a SQL table.", step)
    return chosen


def _check_output(line: BcclLine) -> None:
    if line.format == "sql":
        if re.fullmatch(r"(?:(?:\w+|\[[^]]+\])\.+){2}(?:\w+|\[[^]]+\])|\w+\.\.\w+", line.output):
            raise _line_error("-o names a database too.", "Give schema.table, and the database in --sqlconnect.")
    elif line.task == "changelog" or line.precommand:
        raise _line_error(f"{'--sqlprecommand' if line.precommand else 'changelog'} is for SQL only, and -o is a file.")
    elif not line.output:
        raise _line_error("The file to write is missing.", "Add -o <file>.")
    elif line.mapping and PureWindowsPath(line.output) == PureWindowsPath(line.mapping):
        raise _line_error("-o would overwrite the mapping file.", "Name another file.")
