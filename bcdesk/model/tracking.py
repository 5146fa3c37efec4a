"""How the changes of an endpoint are found, how often, and what that can miss."""

import re
from dataclasses import dataclass
from datetime import timedelta

from bcdesk.model.endpoints import STANDARD_API
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.hints import did_you_mean
from bcdesk.model.layout import Layout
from bcdesk.model.lengths import in_words
from bcdesk.model.tables import FieldType, Table

LARGE_ROWS = 100_000
NO_PROPERTY = "none"
_DATED_BY_CREATION = ("attachments", "documentAttachments")
_CALCULATED = re.compile(r"(?i)balance|remaining|outstanding|^inventory$|net_?change|^qty_?on")
_ALWAYS = timedelta()


@dataclass(frozen=True)
class Tracking:
    stamp: str = ""
    """The property that says when a row last changed. With none, every sync compares every value."""
    doubt: str = ""
    """Why that property may stand still while its row changes."""
    is_chosen: bool = False
    """The project names the property, or says that there is none."""
    overlap: timedelta = timedelta(minutes=10)
    scan_every: timedelta | None = None
    compare_every: timedelta | None = None

    def scan_pause(self, rows: int) -> timedelta:
        usual = timedelta(hours=6) if rows > LARGE_ROWS else _ALWAYS
        return usual if self.scan_every is None else self.scan_every

    def compare_pause(self, rows: int) -> timedelta:
        if not self.stamp:
            return _ALWAYS
        usual = timedelta(days=7 if rows > LARGE_ROWS else 1)
        return usual if self.compare_every is None else self.compare_every


def stamp_of(table: Table, wanted: str = "") -> tuple[str, str]:
    """The property that dates changes, and any doubt about it. `wanted` is the project's choice."""
    moments = [field.name for field in table.fields if field.type == FieldType.DATE_TIME]
    if wanted.lower() == NO_PROPERTY:
        return "", ""
    if wanted:
        if found := next((name for name in moments if name.casefold() == wanted.casefold()), None):
            return found, ""
        raise InputError(
            "endpoint.no_stamp",
            f'{table} has no date-time property "{wanted}", which modified_at names.',
            f'{did_you_mean(wanted, moments)}To compare every value at each sync, set modified_at = "none".',
        )
    by_letters = {name.replace("_", "").casefold(): name for name in moments}
    if "systemmodifiedat" in by_letters:
        return by_letters["systemmodifiedat"], ""
    alike = next((name for letters, name in by_letters.items() if "modified" in letters), "")
    is_standard = table.endpoint.casefold().startswith(f"{STANDARD_API}/")
    if not alike or (is_standard and table.name in _DATED_BY_CREATION):
        return "", ""
    if is_standard and alike == "lastModifiedDateTime":
        return alike, ""
    return alike, (
        f"{table} has no SystemModifiedAt, so {alike} dates its changes. If the application does not keep that up, "
        f'a change waits for the next scan. To accept this, set modified_at = "{alike}" for the table.'
    )


def require_stamp(table: Table, tracking: Tracking, earlier: str) -> None:
    """`earlier` is the property that the last sync went by."""
    if earlier and not tracking.is_chosen and all(field.name != earlier for field in table.fields):
        raise BcdeskError(
            "endpoint.stamp_gone",
            f"{table} no longer has {earlier}, by which its changes were found.",
            'Name another property as modified_at for the table, or set modified_at = "none" to compare every value.',
        )


def staleness(layout: Layout, tracking: Tracking, rows: int) -> str:
    """A warning about properties that look calculated, unless the project has said how often to compare them."""
    amounts = (each.field.name for each in layout.columns if each.field.type == FieldType.DECIMAL)
    names, pause = list(filter(_CALCULATED.search, amounts)), tracking.compare_pause(rows)
    if not (names and pause) or tracking.compare_every is not None:
        return ""
    return (
        f"{layout.table} may calculate {', '.join(names[:5])}, which then changes without its row and is brought up "
        f'to date {_every(pause)}. For each sync, set compare_every = "always".'
    )


@dataclass(frozen=True)
class Method:
    """In words, for the person who answers for the copy."""

    changes: str
    deletions: str
    can_miss: str
    warning: str = ""

    def __str__(self) -> str:
        return f"Changes: {self.changes} Deletions: {self.deletions} Can miss: {self.can_miss}"


def method_of_table(reads_all: bool) -> Method:
    """For a table that the connector reads. `reads_all` is true where FlowFields are copied."""
    if reads_all:
        return Method("Every row is read at each sync, for its FlowFields.", "By that read.", "Nothing.")
    return Method("By SQL row version, at each sync.", "By counting, at each sync.", "Nothing.")


def method_of_endpoint(tracking: Tracking, rows: int, has_etags: bool, has_dates: bool) -> Method:
    closing = " A closing date arrives as an ordinary one." * has_dates
    scan, compare = tracking.scan_pause(rows), tracking.compare_pause(rows)
    if not compare:
        return Method("Every value is compared at each sync.", "By that comparison.", closing.strip() or "Nothing.")
    scan = min(scan, compare)
    late = f"A deletion or a late commit, for up to {_length(scan)}. " * bool(scan)
    calculated = f"A calculated value, such as a balance, changes unseen: all values are compared {_every(compare)}."
    return Method(
        f"By {tracking.stamp}, looking {_length(tracking.overlap)} further back than the last sync.",
        f"By a scan of {'keys and ETags' if has_etags else 'values'}, {_every(scan)}.",
        (late + calculated * (has_etags or bool(scan)) + closing).strip() or "Nothing.",
    )


def _every(pause: timedelta) -> str:
    return f"every {_length(pause).removeprefix('1 ')}" if pause else "at each sync"


def _length(pause: timedelta) -> str:
    return in_words(int(pause.total_seconds() // 60))
