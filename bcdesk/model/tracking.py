"""How the changes of an endpoint are found, how often, and what that can miss."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

from bcdesk.model.durations import minutes_in_words
from bcdesk.model.endpoints import STANDARD_API
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.layout import Layout
from bcdesk.model.names import did_you_mean
from bcdesk.model.tables import FieldType, Table

NO_PROPERTY = "none"
_DATED_BY_CREATION = ("attachments", "documentAttachments")
_CALCULATED_TYPES = (
    FieldType.DECIMAL,
    FieldType.INTEGER,
    FieldType.BIG_INTEGER,
    FieldType.DURATION,
    FieldType.BOOLEAN,
)
"""What a Sum, Average, Count or Exist FlowField can give. `$metadata` does not say which properties are calculated."""
_EVERY_SYNC = timedelta()


@dataclass(frozen=True)
class Tracking:
    """An endpoint's settings for finding changes. A *scan* goes through all its rows, and a *comparison* all values."""

    modified_at: str = ""
    """The property that says when a row last changed. With none, every sync compares every value."""
    warning: str = ""
    """Why that property may stand still while its row changes."""
    is_chosen: bool = False
    """The project names the property, or says that there is none."""
    overlap: timedelta = timedelta(minutes=10)
    scan_every: timedelta | None = None
    compare_every: timedelta | None = None

    @property
    def scan_interval(self) -> timedelta:
        return self.scan_every or _EVERY_SYNC

    @property
    def scans_calculated(self) -> bool:
        """Whether a scan reads calculated values too. A project that sets `compare_every` leaves them to that."""
        return self.compare_every is None

    def scans_compare_values(self, is_small: bool) -> bool:
        return self.scans_calculated and is_small

    def compare_interval(self, is_small: bool) -> timedelta:
        if not self.modified_at:
            return _EVERY_SYNC
        if self.compare_every is not None:
            return self.compare_every
        return self.scan_interval if is_small else max(self.scan_interval, timedelta(days=1))


def calculated_fields(layout: Layout, seen: Collection[str]) -> list[int]:
    """The fields that may change while their row's ETag does not. `seen` names those that have done so."""
    fields = (column.field for column in layout.columns)
    return [field.no for field in fields if field.type in _CALCULATED_TYPES or field.name in seen]


def find_modified_at(table: Table, wanted: str = "") -> tuple[str, str]:
    """Returns the property that dates changes, and any warning about it. `wanted` is the project's choice."""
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
    by_plain_name = {name.replace("_", "").casefold(): name for name in moments}
    if "systemmodifiedat" in by_plain_name:
        return by_plain_name["systemmodifiedat"], ""
    similar = next((name for plain, name in by_plain_name.items() if "modified" in plain), "")
    is_standard = table.endpoint.casefold().startswith(f"{STANDARD_API}/")
    if not similar or (is_standard and table.name in _DATED_BY_CREATION):
        return "", ""
    if is_standard and similar == "lastModifiedDateTime":
        return similar, ""
    return similar, (
        f"{table} has no SystemModifiedAt, so {similar} dates its changes. If the application does not keep that up, "
        f'a change waits for the next scan. To accept this, set modified_at = "{similar}" for the table.'
    )


def require_modified_at(table: Table, tracking: Tracking, earlier: str) -> None:
    """Raises if `earlier`, the property that the last sync went by, is gone and the project names no other."""
    if earlier and not tracking.is_chosen and all(field.name != earlier for field in table.fields):
        raise BcdeskError(
            "endpoint.stamp_gone",
            f"{table} no longer has {earlier}, by which its changes were found.",
            'Name another property as modified_at for the table, or set modified_at = "none" to compare every value.',
        )


@dataclass(frozen=True)
class TrackingDescription:
    """How a table's changes are found, in words for the person who is responsible for the copy."""

    changes: str
    deletions: str
    can_miss: str
    warning: str = ""

    def __str__(self) -> str:
        return f"Changes: {self.changes} Deletions: {self.deletions} Can miss: {self.can_miss}"


def describe_table_tracking(reads_all: bool) -> TrackingDescription:
    """Describes a table that the connector reads. `reads_all` is true where FlowFields are copied."""
    if reads_all:
        return TrackingDescription("Every row is read at each sync, for its FlowFields.", "By that read.", "Nothing.")
    return TrackingDescription("By SQL row version, at each sync.", "By counting, at each sync.", "Nothing.")


def describe_endpoint_tracking(
    tracking: Tracking, is_small: bool, has_etags: bool, has_dates: bool
) -> TrackingDescription:
    compare = tracking.compare_interval(is_small)
    scan = min(tracking.scan_interval, compare)
    if not has_etags:
        compare = scan  # With no ETags to go by, every scan compares all values.
    missed = _cadence_in_words(tracking, scan, compare)
    if has_dates:
        missed.append("A closing date arrives as an ordinary one.")
    can_miss = " ".join(missed) or "Nothing."
    if not compare:
        return TrackingDescription("Every value is compared at each sync.", "By that comparison.", can_miss)
    if scan == compare:
        scanned = "all values"
    elif tracking.scans_calculated:
        scanned = "keys, ETags, numbers, Booleans and other calculated values"
    else:
        scanned = "keys and ETags"
    when = f"{_every(scan)} and whenever BC's count disagrees" if scan else _every(scan)
    return TrackingDescription(
        f"By {tracking.modified_at}, looking {_interval_in_words(tracking.overlap)} further back than the last sync.",
        f"By a scan of {scanned}, {when}.",
        can_miss,
    )


def _cadence_in_words(tracking: Tracking, scan: timedelta, compare: timedelta) -> list[str]:
    """What waits for the next scan or comparison, and how "Current as of" shows that."""
    sentences = []
    if scan:
        sentences.append(
            f"A late commit, or a deletion that BC's count does not show, for up to {_interval_in_words(scan)}."
        )
    if compare and not tracking.scans_calculated:
        sentences.append(f"A change to a calculated value, such as a balance, for up to {_interval_in_words(compare)}.")
        sentences.append('"Current as of" is the time of the last comparison.')
        return sentences
    if scan:
        sentences.append('Calculated values wait as long, and "Current as of" is the time of the last scan.')
    if compare > scan:
        sentences.append(
            "A calculated text or date that has never been seen to change by itself, until all values are compared, "
            f"{_every(compare)}."
        )
    return sentences


def _every(interval: timedelta) -> str:
    return f"every {_interval_in_words(interval).removeprefix('1 ')}" if interval else "at each sync"


def _interval_in_words(interval: timedelta) -> str:
    return minutes_in_words(int(interval.total_seconds() // 60))
