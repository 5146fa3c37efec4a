"""Finding the BCCL commands in .cmd and .bat files. Nothing in a script is ever run."""

import codecs
import os
import re
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PureWindowsPath

from bcdesk.bccl import batch_words
from bcdesk.bccl.batch_statements import For, If, ScriptLine, Statement, commands_in, parse_statements
from bcdesk.bccl.batch_variables import UNKNOWN, LoopValues, Variables, require_short, too_large, without_marks
from bcdesk.files.paths import find_in_any_case
from bcdesk.files.reading import decode, read_bytes, read_text
from bcdesk.model.errors import InputError

_SET = re.compile(r"(?i)set\s")
_HARMLESS = re.compile(r"(echo|rem|pause|title|cls|chcp|timeout|mkdir|md|color|popd|)($|[.:()])")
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


@dataclass(frozen=True)
class ScriptLimits:
    """These keep a hostile or endless script from using up time and memory."""

    commands: int = 100_000
    depth: int = 20
    calls: int = 10_000
    setlocals: int = 1000
    characters: int = 20_000_000


@dataclass(frozen=True)
class BcclCall:
    place: ScriptLine
    arguments: list[str] = field(repr=False)
    folder: Path
    """Its relative paths start in this folder."""
    is_conditional: bool = False
    """It runs only under a condition whose outcome is not known."""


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
    is_conditional: bool = False
    """It was called under a condition whose outcome is not known."""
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
    _variables: Variables = field(default_factory=Variables)
    _folder: Path = Path()
    _commands: int = 0
    _characters: int = 0
    _script_calls: int = 0
    _scripts: dict[Path, _Script] = field(default_factory=dict)
    _scripts_by_letter: dict[str, list[_Script]] = field(default_factory=dict)
    """For each letter outside ASCII, the scripts in which a code page produced it."""
    _calling_lines: dict[ScriptLine, None] = field(default_factory=dict)
    """These lines look like calls. Those that are not reached are reported."""
    _reached: set[ScriptLine] = field(default_factory=set)
    _last_place: ScriptLine | None = None

    def read(self, script: Path) -> None:
        self._variables, self._folder = Variables(), script.absolute().parent
        self._run(_Frame(self._load(script.absolute())))
        unreached = (place for place in self._calling_lines if place not in self._reached)
        self.skipped += [f"{place}: the script passes over it, or its loop is not followed." for place in unreached]
        self.skipped = list(dict.fromkeys(self.skipped))
        self._calling_lines.clear()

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
                    self._calling_lines[ScriptLine(script, number)] = None
        return self._scripts[script]

    def _run(self, frame: _Frame) -> None:
        frame.scopes = len(self._variables.scopes)
        next_line = partial(self._next_line, frame)
        while first := next_line():
            self._carry_out(parse_statements(*first, next_line), frame, {}, is_conditional=False)
        self._variables.close_scopes(frame.scopes)

    def _next_line(self, frame: _Frame) -> tuple[ScriptLine, str] | None:
        """The next line that is not a comment, with its %variables% expanded."""
        while (start := frame.position) < len(frame.script.lines):
            place = ScriptLine(frame.script.path, start + 1)
            frame.visited.add(start)
            line, frame.position = _join_continuations(frame.script.lines, start)
            self._count(place, frame.position - start, len(line))
            if line and not _COMMENT.match(line):
                require_short(place, len(line))
                return place, self._expanded(
                    place, line, self._variables.expand(line, place, self._folder, frame.parameters)
                )
        return None

    def _carry_out(self, statements: list[Statement], frame: _Frame, loops: LoopValues, is_conditional: bool) -> bool:
        """Returns whether a GOTO or an EXIT has ended them. `is_conditional` says that they may not run at all."""
        for statement in statements:
            if isinstance(statement, If):
                has_jumped = self._follow_if(statement, frame, loops, is_conditional)
            elif isinstance(statement, For):
                has_jumped = self._follow_for(statement, frame, loops, is_conditional)
            else:
                command = self._expand_late(statement.place, statement.text, loops)
                self._count_command(statement.place, command, is_repeated=bool(loops))
                has_jumped = self._read_command(statement.place, frame, command, is_conditional)
            if has_jumped:
                return True
        return False

    def _count_command(self, place: ScriptLine, command: str, is_repeated: bool) -> None:
        """A line was counted as it was read, and that stands for its first command, unless a loop repeats it."""
        if is_repeated or place is self._last_place:
            self._count(place, 1, len(command) if is_repeated else 0)
        self._last_place = place

    def _follow_if(self, statement: If, frame: _Frame, loops: LoopValues, is_conditional: bool) -> bool:
        holds = None
        if condition := statement.condition:
            left, right = (
                self._expand_late(statement.place, side, loops) for side in (condition.left, condition.right)
            )
            self._count(statement.place, bool(loops), len(left + right) if loops else 0)
            expanded = replace(condition, left=left, right=right)
            holds = self._variables.judge(expanded, gives_default=_only_sets_a_variable(statement))
        if holds is not None:
            self._pass_over(statement.otherwise if holds else statement.then)
            return self._carry_out(statement.then if holds else statement.otherwise, frame, loops, is_conditional)
        for branch in (statement.then, statement.otherwise):
            with self._variables.uncertain_changes():
                self._carry_out(branch, frame, loops, is_conditional=True)
        return False

    def _follow_for(self, statement: For, frame: _Frame, loops: LoopValues, is_conditional: bool) -> bool:
        items = [self._expand_late(statement.place, item, loops) for item in statement.items]
        self._count(statement.place, len(items), 0)
        if statement.options or any(UNKNOWN.search(item) or "*" in item or "?" in item for item in items):
            self._skip(statement.place, "only loops over a list that the script spells out are followed", "for")
            self._pass_over(statement.body)
            for command in commands_in(statement.body):
                self._variables.mark_unknown(command.text)
            return False
        rounds = ({**loops, statement.variable: item} for item in items)
        return any(self._carry_out(statement.body, frame, values, is_conditional) for values in rounds)

    def _pass_over(self, statements: list[Statement]) -> None:
        for command in commands_in(statements):
            self._count(command.place, 1, 0)
            if _LOOKS_LIKE_A_CALL.match(command.text[:300]):
                self._calling_lines[command.place] = None

    def _count(self, place: ScriptLine, commands: int, characters: int) -> None:
        """Comments and loops count too, since a subroutine's are read again at each call."""
        self._commands += commands
        self._characters += characters
        if self._commands > self.limits.commands:
            raise too_large(place, f"the scripts run over {self.limits.commands:,} lines")
        if self._characters > self.limits.characters:
            raise too_large(place, f"the scripts run over {self.limits.characters:,} characters")

    def _expand_late(self, place: ScriptLine, text: str, loops: LoopValues) -> str:
        return self._expanded(place, text, self._variables.expand_late(text, place, loops))

    def _expanded(self, place: ScriptLine, text: str, expanded: str) -> str:
        require_short(place, len(expanded))
        self._count(place, 0, max(0, len(expanded) - len(text)))
        return expanded

    def _read_command(self, place: ScriptLine, frame: _Frame, command: str, is_conditional: bool) -> bool:
        """Returns whether it has jumped."""
        if _SET.match(command):
            if not self._variables.assign(command):
                self._variables.mark_unknown(command)
            return False
        if _LOOKS_LIKE_A_CALL.match(command[:300]):
            self._reached.add(place)
        # CALL, CMD /C and START only run the rest of the command.
        command = re.sub(r'(?i)^(call\s+|cmd(\.exe)?\s+/c\s+|start\s+("[^"]*"\s+)?(/\w+\s+)*)', "", command)
        program, *arguments = batch_words.arguments(command) or [""]
        name = without_marks(PureWindowsPath(program).name.lower())
        if re.fullmatch(r"bccl(\.exe)?|%bccl\w*%", name):
            self._note_code_page(place, command)
            self.calls.append(BcclCall(place, arguments, self._folder, is_conditional or frame.is_conditional))
            self.folders.add(find_file(program, self._folder).parent)
        elif jump := re.match(r"(?i)exit\b|goto[\s:]+([^\s)]+)", command):
            if not is_conditional:
                self._jump(place, frame, jump[1] or "eof")
                return True
        elif name == "setlocal":
            if len(self._variables.scopes) >= self.limits.setlocals:
                raise too_large(place, f"more than {self.limits.setlocals:,} SETLOCALs have no ENDLOCAL")
            self._variables.open_scope()
        elif name == "endlocal":
            self._variables.close_scopes(max(frame.scopes, len(self._variables.scopes) - 1))
        elif name in ("cd", "chdir", "pushd") and arguments:
            self._note_code_page(place, command)
            folder = find_file(" ".join(word for word in arguments if word.lower() != "/d"), self._folder)
            self._folder = folder if folder.is_dir() else self._folder
        elif program.startswith(":") or name.endswith((".cmd", ".bat")) or self._find_script(program):
            self._note_code_page(place, command)
            self._call(place, frame, program, command, is_conditional or frame.is_conditional)
        elif not _HARMLESS.match(name):
            self._skip(place, "this command is not BCCL's", command)
        return False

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

    def _call(self, place: ScriptLine, frame: _Frame, target: str, command: str, is_conditional: bool) -> None:
        if frame.depth >= self.limits.depth:
            what = f"{place}: calls go more than {self.limits.depth} deep."
            raise InputError("import.too_large", what, "Import the inner script.")
        self._script_calls += 1
        if self._script_calls > self.limits.calls:
            raise too_large(place, f"the scripts call labels or other scripts more than {self.limits.calls:,} times")
        parameters = re.findall(r'(?:"[^"]*"|[^\s",;=])+', command)[1:]
        if target.startswith(":") and (start := frame.script.after_label(target)) is not None:
            self._run(_Frame(frame.script, parameters, start, frame.depth + 1, is_conditional))
        elif script := self._find_script(target):
            self._run(_Frame(self._load(script), parameters, 0, frame.depth + 1, is_conditional))
        else:
            self._skip(place, "what it calls was not found", command)

    def _skip(self, place: ScriptLine, why: str, line: str) -> None:
        # Only the first word: the rest of a line may hold a secret.
        self.skipped.append(f"{place}: {why} ({without_marks((line.split() or [''])[0])[:60]} ...).")


def _only_sets_a_variable(statement: If) -> bool:
    commands = [command.text for command in commands_in(statement.then) if command.text.strip()]
    return not statement.otherwise and len(commands) == 1 and bool(_SET.match(commands[0]))


def _join_continuations(lines: list[str], position: int) -> tuple[str, int]:
    """Returns the line at a position with its continuations, and the position after them."""
    parts = [lines[position].lstrip()]
    position += 1
    while position < len(lines) and not _COMMENT.match(parts[0]) and batch_words.continues(parts[-1]):
        parts[-1:] = [parts[-1][:-1], lines[position]]
        position += 1
    return "".join(parts), position
