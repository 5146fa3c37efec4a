"""What a run has done, in a sentence that is the same in the terminal, in alerts and in the window."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from bcdesk.journal.state import RunState, TableState
from bcdesk.journal.wording import STATUS_WORDS, duration
from bcdesk.model.destination import RowCounts
from bcdesk.model.verdict import DifferenceCounts

NumberFormat = Callable[[int], str]
_UNFINISHED = {
    "failed": ("failed", "failed"),
    "held": ("was held back", "were held back"),
    "busy": ("was busy in another run", "were busy in another run"),
    "cancelled": ("was not finished", "were not finished"),
}
_WITHOUT_TABLES = {
    "running": "Starting.",
    "done": "There was nothing to do.",
    "cancelled": "The run was cancelled before it began.",
}


def summary(state: RunState) -> str:
    """One line with how the run ended, how long it took, and its outcome."""
    word = STATUS_WORDS[state.status]
    return f"{word} ({duration(state.latest - state.started)}). {outcome(state)}" if state.tables else f"{word}."


def outcome(state: RunState, number: NumberFormat = "{:,}".format) -> str:
    """Says first what could not be done, and then what was. Of a run that is going on, it tells the part so far."""
    if not state.tables:
        return _WITHOUT_TABLES.get(state.status, "The run stopped before it began.")
    words = _Words(state, number)
    return " ".join(f"{sentence}." for sentence in (words.unfinished(), *words.results()) if sentence)


def unit_of(state: RunState) -> str:
    """What the run goes through."""
    return {"export": "export", "reconcile": "check"}.get(state.command, "table")


def has_news(state: RunState, table: TableState) -> bool:
    """False only for a table that is done and had nothing to change or to report."""
    if table.status != "done" or state.command in ("export", "reconcile"):
        return True
    verdict = table.verdict
    return bool(table.row_counts.changes or (verdict and (verdict.unfinished or not verdict.is_equal)))


def _goes_on(table: TableState) -> bool:
    return bool(table.verdict and table.verdict.unfinished)


@dataclass(frozen=True)
class _Words:
    state: RunState
    number: NumberFormat

    def unfinished(self) -> str:
        """A table is counted once, under the worst that befell any of its companies."""
        left, parts = list(self.state.tables.values()), []
        for status, (one, many) in _UNFINISHED.items():
            found = [table for table in left if table.status.replace("interrupted", "cancelled") == status]
            if count := self._count(found):
                parts.append(f"{self._units(found)} {one if count == 1 else many}")
            names = set(map(self._name, found))
            left = [table for table in left if self._name(table) not in names]
        return ", ".join(parts)

    def results(self) -> list[str]:
        ended = [table for table in self.state.tables.values() if table.status in ("done", "different")]
        if not ended:
            return []
        rows = self._counted(sum(table.rows for table in ended), "row")
        match self.state.command:
            case "verify":
                return self._verified(ended)
            case "reconcile":
                return [self._reconciled(ended)]
            case "export":
                return [f"Wrote {rows} in {self._units(ended)}"]
        counts = self.state.row_counts
        # A table's first sync is a load, and its rows are not changes.
        is_all_new = counts.inserted and all(table.row_counts == RowCounts(table.rows) for table in ended)
        if self.state.command == "load" or (self.state.command == "sync" and is_all_new):
            loaded = f"Loaded {rows} into {self._units(ended)}"
            if is_all_new or counts == RowCounts():
                return [loaded]
            return [f"{loaded}: {self._changes(counts)}"] if counts.changes else [loaded, "Nothing had changed"]
        if changed := [table for table in ended if table.row_counts.changes]:
            return [f"{self._counted(counts.changes, 'change')} in {self._units(changed)}: {self._changes(counts)}"]
        return ["Nothing had changed" + ("" if len(ended) == len(self.state.tables) else " in the rest")]

    def _verified(self, ended: list[TableState]) -> list[str]:
        different = [table for table in ended if table.status == "different"]
        repaired = [table for table in ended if table.verdict and table.verdict.repaired and table.row_counts.changes]
        unfinished = list(filter(_goes_on, ended))
        sentences = []
        if different:
            found = sum((table.verdict.findings for table in different if table.verdict), DifferenceCounts())
            kinds = self._kinds(missing=found.missing, extra=found.extra, different=found.different)
            differ = f"{self._units(different)} {'differs' if self._count(different) == 1 else 'differ'} from BC"
            sentences.append(f"{differ}: {kinds}" if kinds else differ)
        if repaired:
            counts = sum((table.row_counts for table in repaired), RowCounts())
            rows = self._counted(counts.changes, "row")
            sentences.append(f"Repaired {rows} in {self._units(repaired)}: {self._changes(counts)}")
        if not sentences and (compared := [table for table in ended if not _goes_on(table)]):
            needed = "Nothing needed repair" if self.state.is_repair else "No differences"
            is_quick = any(table.verdict and table.verdict.quick for table in compared)
            rows = self._counted(sum(table.rows for table in compared), "row")
            sentences.append(f"{needed} in {self._units(compared)} with {rows}{', by a quick check' * is_quick}")
        if unfinished:
            sentences.append(f"The next run goes on with {self._units(unfinished)}")
        return sentences

    def _reconciled(self, ended: list[TableState]) -> str:
        statuses, checks = Counter(table.status for table in ended), self._counted(len(self.state.tables), "check")
        if statuses["different"]:
            return f"{self.number(statuses['different'])} of {checks} found a difference"
        return f"{self.number(statuses['done'])} of {checks} passed"

    def _changes(self, counts: RowCounts) -> str:
        return self._kinds(new=counts.inserted, changed=counts.updated, deleted=counts.deleted)

    def _kinds(self, **counts: int) -> str:
        return ", ".join(f"{self.number(count)} {kind}" for kind, count in counts.items() if count)

    def _name(self, table: TableState) -> object:
        """A table counts once however many companies it has, whereas each company's check is one of its own."""
        return table.table_company if self.state.command == "reconcile" else table.table_company.output

    def _count(self, tables: Iterable[TableState]) -> int:
        return len(set(map(self._name, tables)))

    def _units(self, tables: Iterable[TableState]) -> str:
        return self._counted(self._count(tables), unit_of(self.state))

    def _counted(self, count: int, noun: str) -> str:
        return f"{self.number(count)} {noun}{'' if count == 1 else 's'}"
