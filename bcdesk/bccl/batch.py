"""Finding the BCCL commands in .cmd and .bat files. Nothing in a script is ever run."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from bcdesk.bccl import batch_words
from bcdesk.bccl.batch_files import find_file, read_script
from bcdesk.bccl.batch_variables import MAX_LINE, LineTooLong, Variables, readable
from bcdesk.model.errors import InputError

MAX_COMMANDS = 100_000
MAX_DEPTH = 20
MAX_CALLS = 10_000
MAX_SETLOCALS = 1000
MAX_CHARACTERS = 20_000_000
_HARMLESS = re.compile(r"(echo|rem|pause|title|cls|chcp|timeout|mkdir|md|color|popd|)($|[.:()])")
_ERROR_CHECK = re.compile(r"(?i)if\s+(not\s+)?(errorlevel\s|\W*errorlevel|exist\s)(?!.*(bccl|call|goto))")
_COMMENT = re.compile(r"(?i):|rem(\W|$)")
_LOOKS_LIKE_A_CALL = re.compile(r"""(?i)("[^"]*|\S*)bccl(\.exe)?%?"?\s+[-%]|call\s""")


@dataclass(frozen=True)
class Place:
    script: Path
    number: int

    def __str__(self) -> str:
        return f"{self.script.name}, line {self.number}"


@dataclass(frozen=True)
class Call:
    place: Place
    arguments: list[str] = field(repr=False)
    folder: Path
    """Where its relative paths start."""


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
    """The SETLOCALs that were open at its start."""
    visited: set[int] = field(default_factory=set)


@dataclass
class Reading:
    """Reads scripts in turn, as cmd.exe would if no command failed."""

    code_page: str | None = None
    calls: list[Call] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    code_page_notes: dict[str, dict[str, None]] = field(default_factory=dict)
    """Each note, with the places that it is about."""
    folders: set[Path] = field(default_factory=set)
    _variables: Variables = field(default_factory=Variables)
    _folder: Path = Path()
    _commands: int = 0
    _characters: int = 0
    _script_calls: int = 0
    _scripts: dict[Path, _Script] = field(default_factory=dict)
    _scripts_by_letter: dict[str, list[_Script]] = field(default_factory=dict)
    """For each letter outside ASCII, the scripts in which a code page produced it."""
    _unreached: dict[Place, None] = field(default_factory=dict)

    def read(self, script: Path) -> None:
        self._variables, self._folder = Variables(), script.absolute().parent
        self._run(_Frame(self._loaded(script.absolute())))
        self.skipped += [f"{place}: it is in a loop, or the script passes over it." for place in self._unreached]
        self._unreached.clear()

    def _loaded(self, script: Path) -> _Script:
        if script not in self._scripts:
            lines, code_page = read_script(script, self.code_page)
            self._scripts[script] = _Script(script, lines, code_page)
            if code_page:
                for letter in set("".join(lines)):
                    if not letter.isascii():
                        self._scripts_by_letter.setdefault(letter, []).append(self._scripts[script])
            self.folders.add(script.parent)
            for number, line in enumerate(lines, 1):
                if _LOOKS_LIKE_A_CALL.match(line.lstrip()[:300]):
                    self._unreached[Place(script, number)] = None
        return self._scripts[script]

    def _run(self, frame: _Frame) -> None:
        frame.scopes, blocks = len(self._variables.scopes), 0
        lines = frame.script.lines
        while frame.position < len(lines):
            start = frame.position
            place = Place(frame.script.path, start + 1)
            frame.visited.add(frame.position)
            line, frame.position = _joined(lines, start)
            self._count(place, frame.position - start, len(line))
            self._unreached.pop(place, None)
            if not line or _COMMENT.match(line):
                continue
            line = self._expanded(place, frame, line)
            blocks = max(0, blocks - line.startswith(")"))
            if re.match(r"(?i)for\b", line):
                self._skip(place, "loops are not followed", line)
                start, frame.position = frame.position, _after_block(lines, frame.position, line)
                loop = "\n".join([line, *lines[start : frame.position]])
                self._count(place, frame.position - start, len(loop))
                self._variables.doubt(loop)
                continue
            if not re.match(r"(?i)(if|else)\b|\)\s*else", line):
                for number, command in enumerate(batch_words.commands(line)):
                    if number > 0:
                        self._count(place, 1, 0)
                    may_not_run = bool(blocks or (number and "||" in line))
                    self._do(place, frame, command.lstrip("@( \t"), may_not_run)
            elif blocks or not self._variables.assign_default(line):
                self._variables.doubt(line)
                if not _ERROR_CHECK.match(line):
                    self._skip(place, "conditions are not followed", line)
            blocks += bool(re.search(r"(?i)(^(if\b.*|\)?\s*else)|\|\||&&)\s*\(\s*$", line))
        self._variables.leave(frame.scopes)

    def _count(self, place: Place, commands: int, characters: int) -> None:
        """Comments and loops count too, since a subroutine's are read again at each call."""
        self._commands += commands
        self._characters += characters
        if self._commands > MAX_COMMANDS:
            raise _too_large(place, f"the scripts run over {MAX_COMMANDS:,} lines")
        if self._characters > MAX_CHARACTERS:
            raise _too_large(place, f"the scripts run over {MAX_CHARACTERS:,} characters")

    def _expanded(self, place: Place, frame: _Frame, line: str) -> str:
        if len(line) <= MAX_LINE:
            with suppress(LineTooLong):
                expanded = self._variables.expand(line, frame.script.path, self._folder, frame.parameters)
                if len(expanded) <= MAX_LINE:
                    self._count(place, 0, max(0, len(expanded) - len(line)))
                    return expanded
        raise _too_large(place, f"a line has over {MAX_LINE:,} characters")

    def _do(self, place: Place, frame: _Frame, command: str, may_not_run: bool) -> None:
        if re.match(r"(?i)set\s", command):
            if may_not_run or not self._variables.assign(command):
                self._variables.doubt(command)
            return
        command = re.sub(r'(?i)^(call\s+|cmd(\.exe)?\s+/c\s+|start\s+("[^"]*"\s+)?(/\w+\s+)*)', "", command)
        program, *arguments = batch_words.arguments(command) or [""]
        name = readable(PureWindowsPath(program).name.lower())
        if re.fullmatch(r"bccl(\.exe)?|%bccl\w*%", name):
            self._note_code_page(place, command)
            self.calls.append(Call(place, arguments, self._folder))
            self.folders.add(find_file(program, self._folder).parent)
        elif jump := re.match(r"(?i)exit\b|goto[\s:]+([^\s)]+)", command):
            if not may_not_run:
                self._jump(place, frame, jump[1] or "eof")
        elif name == "setlocal":
            if len(self._variables.scopes) >= MAX_SETLOCALS:
                raise _too_large(place, f"more than {MAX_SETLOCALS:,} SETLOCALs have no ENDLOCAL")
            self._variables.enter()
        elif name == "endlocal":
            self._variables.leave(max(frame.scopes, len(self._variables.scopes) - 1))
        elif name in ("cd", "chdir", "pushd") and arguments:
            self._note_code_page(place, command)
            folder = find_file(" ".join(word for word in arguments if word.lower() != "/d"), self._folder)
            self._folder = folder if folder.is_dir() else self._folder
        elif program.startswith(":") or name.endswith((".cmd", ".bat")) or self._script(program):
            self._note_code_page(place, command)
            self._call(place, frame, program, command)
        elif not _HARMLESS.match(name):
            self._skip(place, "this command is not BCCL's", command)

    def _note_code_page(self, place: Place, command: str) -> None:
        """A value may have come through a variable from another script, so its letters say which scripts to name."""
        for letter in sorted(self._scripts_by_letter.keys() & set(command)):
            for script in self._scripts_by_letter[letter]:
                note = f"{script.path.name} was read in code page {script.code_page}"
                self.code_page_notes.setdefault(note, {})[str(place)] = None

    def _jump(self, place: Place, frame: _Frame, label: str) -> None:
        position = frame.script.after_label(label)
        if position is None and label.lower() != "eof":
            self._skip(place, "its label was not found", "goto")
        # A jump back repeats what has been read.
        frame.position = len(frame.script.lines) if position is None or position in frame.visited else position

    def _script(self, name: str) -> Path | None:
        endings = [""] if name.lower().endswith((".cmd", ".bat")) else [".bat", ".cmd"]
        return next(filter(Path.is_file, (find_file(name + each, self._folder) for each in endings)), None)

    def _call(self, place: Place, frame: _Frame, target: str, command: str) -> None:
        if frame.depth >= MAX_DEPTH:
            what = f"{place}: calls go more than {MAX_DEPTH} deep."
            raise InputError("import.too_large", what, "Import the inner script.")
        self._script_calls += 1
        if self._script_calls > MAX_CALLS:
            raise _too_large(place, f"the scripts call labels or other scripts more than {MAX_CALLS:,} times")
        parameters = re.findall(r'(?:"[^"]*"|[^\s",;=])+', command)[1:]
        if target.startswith(":") and (start := frame.script.after_label(target)) is not None:
            self._run(_Frame(frame.script, parameters, start, frame.depth + 1))
        elif script := self._script(target):
            self._run(_Frame(self._loaded(script), parameters, 0, frame.depth + 1))
        else:
            self._skip(place, "what it calls was not found", command)

    def _skip(self, place: Place, why: str, line: str) -> None:
        # Only the first word: the rest of a line may hold a secret.
        self.skipped.append(f"{place}: {why} ({readable((line.split() or [''])[0])[:60]} ...).")


def _too_large(place: Place, cause: str) -> InputError:
    step = "Check that this is the right file, or import a script with only the BCCL lines."
    return InputError("import.too_large", f"{place}: {cause}.", step)


def _joined(lines: list[str], position: int) -> tuple[str, int]:
    """The line at a position with its continuations, and the position after them."""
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
