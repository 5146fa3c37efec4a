"""Taking records' values out of what runs have left behind: journals, logs, state files and bcdesk_results."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import filelock
import msgspec

from bcdesk.destinations.database import SqlDestination
from bcdesk.files.paths import reason
from bcdesk.files.writing import write_bytes
from bcdesk.journal.files import list_runs, script_logs
from bcdesk.model.errors import Problem
from bcdesk.model.events import TableCompany, Verified
from bcdesk.model.verdict import Verdict
from bcdesk.project import Project

_PROSE = frozenset(
    (
        *("text", "detail", "what", "next_step", "remedy", "summary", "problem", "outcome", "error", "message"),
        *("name", "explanation", "step", "note", "notes", "values"),
    )
)
"""The members of JSON that can quote a value. The others hold names and codes that bcdesk acts on."""
_STATE_FILES = ("runs.json", "alerts.json", "reconciliation.json", "agent.json", "history.json")
_QUOTED_LENGTHS = (60, 80, 120)
"""Messages cut a long value to one of these lengths."""
_SHORTEST_WORD = 4
_LOCK_SECONDS = 30

VerdictChange = Callable[[TableCompany, Verdict], Verdict]


class Quotations:
    """Finds texts as whole words. One of under four characters is found only in quotes, since it may be any word."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        whole = {text.strip() for text in texts if text.strip(" *\r\n\t")}
        whole |= {repr(text)[1:-1] for text in whole}  # A script's log has a verify's differences in this form.
        patterns = {rf"(?<!\w){re.escape(text)}(?!\w)" for text in whole if len(text) >= _SHORTEST_WORD}
        patterns |= {rf"""(?<=["']){re.escape(text)}(?=["'])""" for text in whole if len(text) < _SHORTEST_WORD}
        patterns |= {re.escape(text[:length]) for text in whole for length in _QUOTED_LENGTHS if len(text) > length}
        self._pattern = re.compile("|".join(sorted(patterns, key=len, reverse=True)) or "(?!)")

    def from_text(self, text: str) -> str:
        """The text keeps its length in bytes, so that it can be written back where it was."""
        return self._pattern.sub(lambda found: "*" * len(found[0].encode(errors="replace")), text)

    def from_json(self, value: Any, is_prose: bool = False) -> Any:
        if isinstance(value, dict):
            return {name: self.from_json(member, name in _PROSE) for name, member in value.items()}
        if isinstance(value, list | tuple):
            return [self.from_json(item, is_prose) for item in value]
        return self.from_text(value) if is_prose and isinstance(value, str) else value


@dataclass
class Scrubbed:
    files: list[Path] = field(default_factory=list)
    results: int = 0
    """The number of rows of bcdesk_results."""
    problems: list[Problem] = field(default_factory=list)


def stored_verdicts(project: Project) -> Iterator[tuple[TableCompany, Verdict]]:
    """What verifies found, from every journal that can be read."""
    for files in list_runs(project.logs):
        with suppress(OSError), files.journal.open("rb") as file:
            for event in filter(None, map(_verified, file)):
                yield event.table_company, event.verdict


def scrub(
    project: Project,
    destination: SqlDestination | None,
    texts: Iterable[str] = (),
    change_verdict: VerdictChange = lambda _, verdict: verdict,
    dry_run: bool = False,
) -> Scrubbed:
    """Overwrites `texts` with stars wherever they are quoted, and passes each stored verdict through `change_verdict`.

    A verdict must not grow, or it loses its whole list of differences. Its counts stay in any case.
    """
    quotations, scrubbed = Quotations(texts), Scrubbed()

    def scrub_event(line: bytes) -> bytes:
        return _scrub_event(line, quotations, change_verdict)

    def scrub_line(line: bytes) -> bytes:
        return quotations.from_text(line.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    runs = list_runs(project.logs)
    logs = [*(run.output for run in runs), *script_logs(project.logs)]
    states = [*(project.logs / name for name in _STATE_FILES), project.folder / "reconcile" / "accepted.json"]
    changes = {run.journal: scrub_event for run in runs} | dict.fromkeys(logs, scrub_line)
    for path in filter(Path.exists, (*changes, *states)):
        try:
            if path in changes:
                has_changed = _overwrite_lines(path, changes[path], dry_run)
            else:
                has_changed = _scrub_state_file(path, quotations, dry_run)
        except FileNotFoundError:
            continue  # A purge has removed it meanwhile.
        except OSError as error:
            what = f"{path} may quote the values, and cannot be changed: {reason(error)}."
            step = "Run this again with an account that may write it, or delete the file."
            scrubbed.problems.append(Problem("file.unwritable", what, step))
        else:
            scrubbed.files += [path] if has_changed else []
    if destination and destination.is_set_up():
        scrubbed.results = _scrub_results(destination, quotations, dry_run)
    return scrubbed


def _verified(line: bytes) -> Verified | None:
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        return msgspec.json.decode(line, type=Verified) if b'"verified"' in line else None
    return None


def _scrub_event(line: bytes, quotations: Quotations, change_verdict: VerdictChange) -> bytes:
    try:
        stored = json.loads(line)
    except ValueError:  # A full disk has cut the line short.
        return quotations.from_text(line.decode(errors="surrogateescape")).encode(errors="surrogateescape")
    content, room = stored, len(line.rstrip(b"\r\n"))
    if (event := _verified(line)) and (verdict := change_verdict(event.table_company, event.verdict)) != event.verdict:
        content = stored | {"verdict": msgspec.to_builtins(verdict)}
        if len(_encode(content)) > room:
            content = stored | {"verdict": stored["verdict"] | {"differences": [], "totals": []}}
    content = quotations.from_json(content)
    return line if content == stored else _encode(content).ljust(room) + line[room:]


def _encode(content: Any) -> bytes:
    return json.dumps(content, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def _overwrite_lines(path: Path, change: Callable[[bytes], bytes], dry_run: bool) -> bool:
    """Each line keeps its place, because runs and the agent may be appending to the file, and windows following it."""
    edits, position, before = [], 0, path.stat()
    with path.open("rb") as file:
        for line in file:
            if (changed := change(line)) != line:
                edits.append((position, changed))
            position += len(line)
    if edits and not dry_run:
        with path.open("rb+") as file:
            for position, changed in edits:
                file.seek(position)
                file.write(changed)
            file.flush()
            os.fsync(file.fileno())
        with suppress(OSError):  # Purge goes by this time, and only the file's owner may set it.
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    return bool(edits)


def _scrub_state_file(path: Path, quotations: Quotations, dry_run: bool) -> bool:
    with filelock.FileLock(path.with_suffix(".lock"), timeout=_LOCK_SECONDS, mode=0o666):
        text = path.read_text("utf-8", errors="replace")
        changed = _scrub_json(text, quotations)
        if changed != text and not dry_run:
            write_bytes(path, changed.encode())
    return changed != text


def _scrub_json(text: str, quotations: Quotations) -> str:
    try:
        stored = json.loads(text)
    except ValueError:
        return quotations.from_text(text)
    content = quotations.from_json(stored)
    return text if content == stored else _encode(content).decode()


def _scrub_results(destination: SqlDestination, quotations: Quotations, dry_run: bool) -> int:
    session, results = destination.session, destination.metadata.results

    def work() -> int:
        count = 0
        for row in results.rows(session):
            values = {name: quotations.from_text(row[name]) for name in ("last_error", "verify_result") if row[name]}
            if row.get("evidence"):
                values["evidence"] = _scrub_json(row["evidence"], quotations)
            if changed := {name: value for name, value in values.items() if value != row[name]}:
                count += 1
                key = {name: row[name] for name in results.schema.primary_key}
                if not dry_run:
                    session.update(results.schema, changed, *results.conditions(session, key))
        return count

    return session.read(work) if dry_run else session.write(work)
