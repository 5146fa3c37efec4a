"""Finding the BCCL commands in .cmd and .bat files. Nothing in a script is ever run."""

import codecs
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from bcdesk.bccl import batch_words
from bcdesk.files.paths import find_in_any_case
from bcdesk.files.reading import decode, read_bytes, read_text
from bcdesk.model.errors import InputError

_MAX_LINE = 32_000
UNKNOWN = re.compile("\ue000([^\ue001]*)\ue001")
"""It finds the mark of an unknown value, and captures the variable as the script writes it."""
_ASSIGNMENT = re.compile(r'(?is)set\s+(?:"([^=]+)=(.*)"[^"]*$|([^=/"][^=]*)=(.*))')
_ASSIGNED_NAME = re.compile(r'(?i)\bset\s+(?:/[ap]\s+)?"?([^\s="]+)=')
_DEFAULT = re.compile(r'(?i)if\s+(?:not\s+defined\s+(\S+)|"([^"]*)"\s*==\s*"")\s+(set\s.*)')

_HARMLESS = re.compile(r"(echo|rem|pause|title|cls|chcp|timeout|mkdir|md|color|popd|)($|[.:()])")
_ERROR_CHECK = re.compile(r"(?i)if\s+(not\s+)?(errorlevel\s|\W*errorlevel|exist\s)(?!.*(bccl|call|goto))")
_COMMENT = re.compile(r"(?i):|rem(\W|$)")
_LOOKS_LIKE_A_CALL = re.compile(r"""(?i)("[^"]*|\S*)bccl(\.exe)?%?"?\s+[-%]|call\s""")


def _read_script(script: Path, code_page: str | None) -> tuple[list[str], str | None]:
    """Returns the script's lines, and the code page in which they were read, which is None for Unicode."""
    data = read_bytes(script, "script")
    chcp = re.search(rb"(?im)^[^\w\n]*chcp\s+(?!65001)(\d+)", data)
    page = code_page or (chcp[1].decode() if chcp else "1252")
    try:
        codec = codecs.lookup(f"cp{page}" if page.isdecimal() else page).name
    except LookupError:
        raise InputError("import.code_page", f"The code page {page} is not known.", "Give one like 850.") from None
    text = read_text(script, "script", code_page=codec).replace("\xa0", " ").rstrip("\x1a")
    # A space after a continuation's caret breaks the line in cmd.exe, but there is no doubt what it means.
    text = re.sub(r"(?m)(?<=\s\^)[ \t]+$", "", text)
    lines = [line.lstrip("@ \t") if line.lstrip().startswith("@") else line for line in text.split("\n")]
    encoding = decode(data, codec).encoding
    if encoding.startswith("utf"):
        return lines, None
    if encoding != codec:
        what = f"{script.name} is neither in Unicode nor in code page {page}."
        raise InputError("import.code_page", what, "Give its code page with --code-page, such as 850 or 865.")
    return lines, page


def find_file(text: str, folder: Path) -> Path:
    """Scripts are often imported away from their server, so an absolute path is also tried beside the script."""
    parts = PureWindowsPath(text).parts
    tails = [folder.joinpath(*parts[start:]) for start in range(1, len(parts))] if PureWindowsPath(text).drive else []
    candidates = [find_in_any_case(path) for path in (folder / text.replace("\\", "/"), *tails)]
    return next((path for path in candidates if os.path.exists(path)), candidates[0])  # noqa: PTH110 - never raises


def _unknown_mark(name: str) -> str:
    """Stands in for a value that cannot be known. A parameter such as %1 has no closing percent sign."""
    closing = "" if name.isdecimal() else "%"
    return "\ue000%" + re.split(r"\W", name)[0] + closing + "\ue001"


def _without_marks(text: str) -> str:
    return UNKNOWN.sub(r"\1", text)


class _Variables:
    """Holds a script's variables, which start as the importer's own environment, as they would if it were run.

    A variable whose value cannot be known leaves a mark wherever it goes, so that it is never guessed.
    """

    def __init__(self) -> None:
        self._environment = {name.lower(): value for name, value in os.environ.items()}
        self._values = dict(self._environment)
        self.scopes: list[dict[str, str | None]] = []
        """Each open SETLOCAL keeps the earlier values of the variables that were set since, or None for a new one."""

    def open_scope(self) -> None:
        self.scopes.append({})

    def close_scopes(self, down_to: int) -> None:
        while len(self.scopes) > down_to:
            for name, value in self.scopes.pop().items():
                if value is None:
                    del self._values[name]
                else:
                    self._values[name] = value

    def _set(self, name: str, value: str) -> None:
        if self.scopes:
            self.scopes[-1].setdefault(name, self._values.get(name))
        self._values[name] = value

    def assign(self, command: str) -> bool:
        """Carries out a plain SET, and returns False for any other command."""
        if found := _ASSIGNMENT.match(command):
            name, value = (found[1], found[2]) if found[1] else (found[3], found[4])
            self._set(name.lower(), value)
        return bool(found)

    def assign_default(self, line: str) -> bool:
        """Carries out an IF that only gives an empty variable a value, and returns False for any other line."""
        found = _DEFAULT.fullmatch(line)
        if not found or len(commands := list(batch_words.commands(found[3]))) > 1:
            return False
        has_value = self._values.get(found[1].lower()) if found[1] else UNKNOWN.sub("", found[2])
        return bool(has_value) or self.assign(commands[0])

    def mark_unknown(self, text: str) -> None:
        """Notes that the text may or may not run. What it sets becomes unknown, unless the environment has a value."""
        for name in _ASSIGNED_NAME.findall(text):
            self._set(name.lower(), self._environment.get(name.lower(), _unknown_mark(name)))

    def expand(self, line: str, place: "ScriptLine", folder: Path, parameters: Sequence[str] | None) -> str:
        """`parameters` are None for a script that no other calls."""
        script, inserted = place.script, 0

        def count_length(value: str) -> str:
            """Stops before the line is built: a short line can name a long value thousands of times."""
            nonlocal inserted
            inserted += len(value)
            _require_short(place, inserted)
            return value

        def variable(name: str) -> str:
            return str(folder) if name.lower() == "cd" else self._values.get(name.lower(), _unknown_mark(name))

        def parameter(text: str) -> str:
            if text == "*":
                return " ".join(parameters or ())
            if text.endswith("0"):
                return f"{script.parent}\\" if "p" in text.lower() else str(script)
            if parameters is None:
                return _unknown_mark(text[-1])
            value = parameters[int(text[-1]) - 1] if int(text[-1]) <= len(parameters) else ""
            return value.strip('"') if "~" in text else value

        line = batch_words.expand(
            batch_words.protect_addresses(line),
            lambda name: count_length(variable(name)),
            lambda text: count_length(parameter(text)),
        )
        # Delayed expansion, as in !name!, comes after that of the percent signs.
        return re.sub(r"!(\w+)!", lambda found: count_length(self._values.get(found[1].lower(), found[0])), line)


@dataclass(frozen=True)
class ScriptLimits:
    """These keep a hostile or endless script from using up time and memory."""

    commands: int = 100_000
    depth: int = 20
    calls: int = 10_000
    setlocals: int = 1000
    characters: int = 20_000_000


@dataclass(frozen=True)
class ScriptLine:
    script: Path
    number: int

    def __str__(self) -> str:
        return f"{self.script.name}, line {self.number}"


@dataclass(frozen=True)
class BcclCall:
    place: ScriptLine
    arguments: list[str] = field(repr=False)
    folder: Path
    """Its relative paths start in this folder."""


class _Script:
    def __init__(self, path: Path, lines: list[str], code_page: str | None) -> None:
        self.path, self.lines, self.code_page = path, lines, code_page
        self._labels: dict[str, int] = {}
        for number, line in enumerate(lines, 1):
            if line.lstrip().startswith(":"):
                self._labels.setdefault(line.split()[0].lower(), number)

    def after_label(self, label: str) -> int | None:
        return self._labels.get(f":{label.lstrip(':').lower()}")


@dataclass
class _Frame:
    """A script or a subroutine that is being read."""

    script: _Script
    parameters: list[str] | None = None
    position: int = 0
    depth: int = 0
    scopes: int = 0
    """This many SETLOCALs were open at its start."""
    visited: set[int] = field(default_factory=set)


@dataclass
class ScriptReader:
    """Reads scripts in turn, as cmd.exe would if no command failed."""

    code_page: str | None = None
    limits: ScriptLimits = field(default_factory=ScriptLimits)
    calls: list[BcclCall] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    code_page_notes: dict[str, dict[str, None]] = field(default_factory=dict)
    """Each note has the places that it is about, as the keys of a dict so that they keep their order."""
    folders: set[Path] = field(default_factory=set)
    _variables: _Variables = field(default_factory=_Variables)
    _folder: Path = Path()
    _commands: int = 0
    _characters: int = 0
    _script_calls: int = 0
    _scripts: dict[Path, _Script] = field(default_factory=dict)
    _scripts_by_letter: dict[str, list[_Script]] = field(default_factory=dict)
    """For each letter outside ASCII, the scripts in which a code page produced it."""
    _unreached: dict[ScriptLine, None] = field(default_factory=dict)
    """These lines look like calls, and have not been read yet."""

    def read(self, script: Path) -> None:
        self._variables, self._folder = _Variables(), script.absolute().parent
        self._run(_Frame(self._load(script.absolute())))
        self.skipped += [f"{place}: it is in a loop, or the script passes over it." for place in self._unreached]
        self._unreached.clear()

    def _load(self, script: Path) -> _Script:
        if script not in self._scripts:
            lines, code_page = _read_script(script, self.code_page)
            self._scripts[script] = _Script(script, lines, code_page)
            if code_page:
                for letter in set("".join(lines)):
                    if not letter.isascii():
                        self._scripts_by_letter.setdefault(letter, []).append(self._scripts[script])
            self.folders.add(script.parent)
            for number, line in enumerate(lines, 1):
                if _LOOKS_LIKE_A_CALL.match(line.lstrip()[:300]):
                    self._unreached[ScriptLine(script, number)] = None
        return self._scripts[script]

    def _run(self, frame: _Frame) -> None:
        frame.scopes, open_blocks = len(self._variables.scopes), 0
        lines = frame.script.lines
        while frame.position < len(lines):
            start = frame.position
            place = ScriptLine(frame.script.path, start + 1)
            frame.visited.add(frame.position)
            line, frame.position = _join_continuations(lines, start)
            self._count(place, frame.position - start, len(line))
            self._unreached.pop(place, None)
            if not line or _COMMENT.match(line):
                continue
            line = self._expand(place, frame, line)
            if open_blocks and line.startswith(")"):
                open_blocks -= 1
            if re.match(r"(?i)for\b", line):
                self._skip(place, "loops are not followed", line)
                start, frame.position = frame.position, _after_block(lines, frame.position, line)
                loop = "\n".join([line, *lines[start : frame.position]])
                self._count(place, frame.position - start, len(loop))
                self._variables.mark_unknown(loop)
                continue
            if not re.match(r"(?i)(if|else)\b|\)\s*else", line):
                for number, command in enumerate(batch_words.commands(line)):
                    if number > 0:
                        self._count(place, 1, 0)
                    may_not_run = open_blocks > 0 or (number > 0 and "||" in line)
                    self._read_command(place, frame, command.lstrip("@( \t"), may_not_run)
            elif open_blocks or not self._variables.assign_default(line):
                self._variables.mark_unknown(line)
                if not _ERROR_CHECK.match(line):
                    self._skip(place, "conditions are not followed", line)
            # A parenthesis that ends the line after IF, ELSE, || or && opens a block that may not run.
            if re.search(r"(?i)(^(if\b.*|\)?\s*else)|\|\||&&)\s*\(\s*$", line):
                open_blocks += 1
        self._variables.close_scopes(frame.scopes)

    def _count(self, place: ScriptLine, commands: int, characters: int) -> None:
        """Comments and loops count too, since a subroutine's are read again at each call."""
        self._commands += commands
        self._characters += characters
        if self._commands > self.limits.commands:
            raise _too_large(place, f"the scripts run over {self.limits.commands:,} lines")
        if self._characters > self.limits.characters:
            raise _too_large(place, f"the scripts run over {self.limits.characters:,} characters")

    def _expand(self, place: ScriptLine, frame: _Frame, line: str) -> str:
        _require_short(place, len(line))
        expanded = self._variables.expand(line, place, self._folder, frame.parameters)
        _require_short(place, len(expanded))
        self._count(place, 0, max(0, len(expanded) - len(line)))
        return expanded

    def _read_command(self, place: ScriptLine, frame: _Frame, command: str, may_not_run: bool) -> None:
        if re.match(r"(?i)set\s", command):
            if may_not_run or not self._variables.assign(command):
                self._variables.mark_unknown(command)
            return
        # CALL, CMD /C and START only run the rest of the command.
        command = re.sub(r'(?i)^(call\s+|cmd(\.exe)?\s+/c\s+|start\s+("[^"]*"\s+)?(/\w+\s+)*)', "", command)
        program, *arguments = batch_words.arguments(command) or [""]
        name = _without_marks(PureWindowsPath(program).name.lower())
        if re.fullmatch(r"bccl(\.exe)?|%bccl\w*%", name):
            self._note_code_page(place, command)
            self.calls.append(BcclCall(place, arguments, self._folder))
            self.folders.add(find_file(program, self._folder).parent)
        elif jump := re.match(r"(?i)exit\b|goto[\s:]+([^\s)]+)", command):
            if not may_not_run:
                self._jump(place, frame, jump[1] or "eof")
        elif name == "setlocal":
            if len(self._variables.scopes) >= self.limits.setlocals:
                raise _too_large(place, f"more than {self.limits.setlocals:,} SETLOCALs have no ENDLOCAL")
            self._variables.open_scope()
        elif name == "endlocal":
            self._variables.close_scopes(max(frame.scopes, len(self._variables.scopes) - 1))
        elif name in ("cd", "chdir", "pushd") and arguments:
            self._note_code_page(place, command)
            folder = find_file(" ".join(word for word in arguments if word.lower() != "/d"), self._folder)
            self._folder = folder if folder.is_dir() else self._folder
        elif program.startswith(":") or name.endswith((".cmd", ".bat")) or self._find_script(program):
            self._note_code_page(place, command)
            self._call(place, frame, program, command)
        elif not _HARMLESS.match(name):
            self._skip(place, "this command is not BCCL's", command)

    def _note_code_page(self, place: ScriptLine, command: str) -> None:
        """A value may have come through a variable from another script, so its letters say which scripts to name."""
        for letter in sorted(self._scripts_by_letter.keys() & set(command)):
            for script in self._scripts_by_letter[letter]:
                note = f"{script.path.name} was read in code page {script.code_page}"
                self.code_page_notes.setdefault(note, {})[str(place)] = None

    def _jump(self, place: ScriptLine, frame: _Frame, label: str) -> None:
        position = frame.script.after_label(label)
        if position is None and label.lower() != "eof":
            self._skip(place, "its label was not found", "goto")
        # A jump back repeats what has been read.
        frame.position = len(frame.script.lines) if position is None or position in frame.visited else position

    def _find_script(self, name: str) -> Path | None:
        endings = [""] if name.lower().endswith((".cmd", ".bat")) else [".bat", ".cmd"]
        return next(filter(Path.is_file, (find_file(name + ending, self._folder) for ending in endings)), None)

    def _call(self, place: ScriptLine, frame: _Frame, target: str, command: str) -> None:
        if frame.depth >= self.limits.depth:
            what = f"{place}: calls go more than {self.limits.depth} deep."
            raise InputError("import.too_large", what, "Import the inner script.")
        self._script_calls += 1
        if self._script_calls > self.limits.calls:
            raise _too_large(place, f"the scripts call labels or other scripts more than {self.limits.calls:,} times")
        parameters = re.findall(r'(?:"[^"]*"|[^\s",;=])+', command)[1:]
        if target.startswith(":") and (start := frame.script.after_label(target)) is not None:
            self._run(_Frame(frame.script, parameters, start, frame.depth + 1))
        elif script := self._find_script(target):
            self._run(_Frame(self._load(script), parameters, 0, frame.depth + 1))
        else:
            self._skip(place, "what it calls was not found", command)

    def _skip(self, place: ScriptLine, why: str, line: str) -> None:
        # Only the first word: the rest of a line may hold a secret.
        self.skipped.append(f"{place}: {why} ({_without_marks((line.split() or [''])[0])[:60]} ...).")


def _require_short(place: ScriptLine, length: int) -> None:
    if length > _MAX_LINE:
        raise _too_large(place, f"a line has over {_MAX_LINE:,} characters")


def _too_large(place: ScriptLine, cause: str) -> InputError:
    step = "Check that this is the right file, or import a script with only the BCCL lines."
    return InputError("import.too_large", f"{place}: {cause}.", step)


def _join_continuations(lines: list[str], position: int) -> tuple[str, int]:
    """Returns the line at a position with its continuations, and the position after them."""
    parts = [lines[position].lstrip()]
    position += 1
    while position < len(lines) and not _COMMENT.match(parts[0]) and batch_words.continues(parts[-1]):
        parts[-1:] = [parts[-1][:-1], lines[position]]
        position += 1
    return "".join(parts), position


def _after_block(lines: list[str], position: int, line: str) -> int:
    opened = line.count("(") - line.count(")")
    while opened > 0 and position < len(lines):
        opened += lines[position].count("(") - lines[position].count(")")
        position += 1
    return position
