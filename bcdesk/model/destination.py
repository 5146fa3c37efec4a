"""What replication needs from a sink. Each call that writes is one transaction."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from operator import add
from typing import Protocol

from bcdesk.model.layout import FieldRange, Layout, Row
from bcdesk.model.tables import Field
from bcdesk.model.verdict import DifferenceCounts


@dataclass(frozen=True)
class RowCounts:
    inserted: int = 0
    updated: int = 0
    unchanged: int = 0
    deleted: int = 0

    def __add__(self, other: "RowCounts") -> "RowCounts":
        return RowCounts(*map(add, astuple(self), astuple(other)))

    @property
    def changes(self) -> int:
        return self.inserted + self.updated + self.deleted

    @property
    def growth(self) -> int:
        return self.inserted - self.deleted

    def __str__(self) -> str:
        return (
            f"{self.inserted:,} inserted, {self.updated:,} updated, {self.unchanged:,} unchanged, "
            f"{self.deleted:,} deleted"
        )


@dataclass(frozen=True)
class KeyPartition:
    """A key range that a load has yet to finish, and how far it has come."""

    keys: tuple[int, int] | None = None
    """The lowest and highest value of the first key field, or None for the whole table."""
    cursor: str | None = None


@dataclass(frozen=True)
class Checksum:
    """A checksum of a set of (SystemId, row version) pairs, which does not depend on their order."""

    rows: int = 0
    total: int = 0
    """The sum of the pairs' hashes, modulo 2**63."""

    @staticmethod
    def of(rows: int, total: int) -> "Checksum":
        return Checksum(rows, total % 2**63)

    def __add__(self, other: "Checksum") -> "Checksum":
        return Checksum.of(self.rows + other.rows, self.total + other.total)

    def __sub__(self, other: "Checksum") -> "Checksum":
        return Checksum.of(self.rows - other.rows, self.total - other.total)


@dataclass(frozen=True)
class FillRange:
    """The range of the first key field that a fill is reading."""

    keys: tuple[int, int] | None
    """The lowest and highest value of a whole-number key. For any other key, the range is part of `view`."""
    view: str
    last_key: int | str | None
    """The next range begins after this value. It is None for the last range."""
    version: int
    """Only rows below this version are read, because a sync writes the others whole."""
    rows: int
    """How many rows the copy had in the range."""
    is_searchable: bool
    """The range is small enough for BC to look through it in one request."""
    cursor: str | None = None
    arrived: int = 0
    last_id: str | None = None
    """The last row that has arrived. It may be the range's last, and then a resumed read gets no more."""


@dataclass(frozen=True)
class Fill:
    """How far the reading of new columns has come. Rows that a run writes meanwhile have their values already."""

    fields: tuple[str, ...]
    """They have the form of `Bookmark.fields`, which lacks them until the fill ends."""
    began_empty: tuple[str, ...] = ()
    """Those whose columns held only NULL. Any other may have an old value in a row where BC's is blank."""
    after: int | str | None = None
    """The ranges up to this value of the first key field have been read."""
    rows: int = 0
    """How many rows those ranges had."""
    range: FillRange | None = None
    is_read: bool = False
    blanked: int = -1
    """Once all ranges are read, the rows up to this version have got BC's blank in place of NULL."""
    synced: RowCounts | None = None
    """What a sync has written, from when it has stored BC's changes until it takes its share of the fill."""

    @property
    def rows_read(self) -> int:
        return self.rows + (self.range.arrived if self.range else 0)


@dataclass(frozen=True)
class SetEntries:
    """The state of Dimension Set Entry that a copy's dimension columns have caught up with."""

    version: int
    """Every change to an entry below this version is in the columns."""
    entries: int
    """How many entries lay below that version. If BC counts fewer, some were changed or deleted."""


@dataclass(frozen=True)
class Bookmark:
    """What is known about one company's rows in a table or in its staging. It commits with those rows.

    The names of these fields are keys in the stored JSON.
    """

    fingerprint: str
    fields: tuple[str, ...]
    """The number, type, column and name of each field whose values all the rows hold."""
    version: int
    """Every BC row below this version is in the copy, once no part remains."""
    as_of: str
    """BC's time when `version` was its watermark."""
    markers: tuple[str, ...]
    view: str | None
    """The filter with its dates resolved. None means that rows were read under several, so counts prove nothing."""
    parts: tuple[KeyPartition, ...] = ()
    rows: int = 0
    """How many rows bcdesk has left in a live copy."""
    stamp: str = ""
    """An endpoint's modified-at property. Rows stamped before `last_sync`, less the overlap, are in the copy."""
    scanned: str = ""
    compared: str = ""
    """BC's time at an endpoint's last scan, and at the last comparison of all its values."""
    synced: str = ""
    """BC's time at an endpoint's last sync. `as_of` stays behind it until a sync checks every row."""
    calculated: tuple[str, ...] = ()
    """An endpoint's properties that have been seen to change while their row's ETag did not."""
    checksum: Checksum | None = None
    """The checksum of the rows that bcdesk has left in the live copy. Each write keeps it in step."""
    apps: str = ""
    """For staged rows, BC's version and apps when their load began."""
    must_compare: bool = False
    """The rows were not the ones that bcdesk left, so counts prove nothing until all pairs have been compared."""
    fill: Fill | None = None
    sets: SetEntries | None = None

    @property
    def last_sync(self) -> str:
        return self.synced or self.as_of

    def without_fields(self, numbers: Collection[int]) -> "Bookmark":
        """The bookmark for when the columns of these fields have lost their values."""

        def others(fields: Sequence[str]) -> tuple[str, ...]:
            return tuple(field for field in fields if int(field.partition(":")[0]) not in numbers)

        fill = self.fill
        if fill:
            fill = replace(fill, fields=others(fill.fields), began_empty=others(fill.began_empty))
        return replace(self, fields=others(self.fields), fill=fill)


@dataclass(frozen=True)
class VerifyProgress(Bookmark):
    """How far a verify's pass through one company's rows has come, and what has yet to be reported.

    It is a bookmark, so its markers are not pruned. `version`, `as_of`, `view` and `rows` are BC's watermark, time,
    filter and count when the pass began. `must_compare` says that rows were missing, so counts may have hidden extra
    ones.
    """

    began: str = ""
    """The server's time when the pass began. Empty between two passes."""
    apps: str = ""
    """BC's version and apps at that time."""
    arrived: int = 0
    settled: int = 0
    """How many of the rows that have arrived have a version below the watermark."""
    unrepaired: DifferenceCounts = field(default_factory=DifferenceCounts)
    """All that runs without repair have found in this pass."""
    unreported: DifferenceCounts = field(default_factory=DifferenceCounts)
    """Those of them that no verdict has counted yet."""
    repairing: DifferenceCounts = field(default_factory=DifferenceCounts)
    """What a repair had found when it began, if it has not ended."""
    repaired: DifferenceCounts = field(default_factory=DifferenceCounts)
    """What was repaired, and no verdict has counted yet."""
    last_pass_began: str = ""
    """`began` of the last pass that was completed."""

    def without_pass(self) -> "VerifyProgress":
        """The next pass finds again whatever is still wrong, but not what was repaired."""
        return replace(
            NO_VERIFY_PROGRESS, repairing=self.repairing, repaired=self.repaired, last_pass_began=self.last_pass_began
        )


NO_VERIFY_PROGRESS = VerifyProgress(fingerprint="", fields=(), version=0, as_of="", markers=(), view=None)


@dataclass(frozen=True)
class CompanyRecord:
    """A company as a destination knows it."""

    id: str
    stored_name: str
    """The value of `_company`: the name that was first loaded."""
    present_name: str
    schema: str = ""
    display_name: str = ""
    listed_names: tuple[str, ...] = ()
    """Other names under which a project has listed it. They go on meaning this company, whatever BC calls so."""
    former_names: tuple[str, ...] = ()
    """The names and display names that it has had in BC. They mean this company only if they mean no other."""


ALL_COMPANIES = CompanyRecord("", "", "")
"""Owns the rows of a table that all companies share."""


@dataclass(frozen=True)
class Owner:
    """The project that writes one company's rows in a table."""

    name: str
    host: str
    folder: str
    definition: str
    """A digest of the project's settings and mapping for the table."""
    takes_tasks: bool

    def __str__(self) -> str:
        return f'"{self.name}" in {self.folder} on {self.host}'


class KeyTaken(Exception):
    """A write was not made, because it would take the keys of other rows, which BC has not been asked about."""

    def __init__(self, system_ids: Collection[str]) -> None:
        super().__init__(system_ids)
        self.system_ids = system_ids


class TableRows(Protocol):
    """One company's rows in a table or in its staging."""

    @property
    def is_staging(self) -> bool: ...

    @property
    def is_usable(self) -> bool:
        """False while the table is missing or lacks a column."""

    def bookmark(self) -> Bookmark | None: ...

    def count(self, ranges: Sequence[FieldRange] = ()) -> int: ...

    def index_ids(self) -> None:
        """Ends the filling of a staging table, in which a renamed record may stand twice until then."""

    def key_range(self, field: Field) -> FieldRange | None:
        """The lowest and highest value of a whole-number field."""

    def scan(self, fields: Sequence[int] | None = None, ranges: Sequence[FieldRange] = ()) -> Iterator[list[Row]]:
        """Batches of whole rows, or of just these fields. No other call may be made until the last one is taken."""

    def as_stored(self, rows: Sequence[Row]) -> Sequence[Row]:
        """BC's rows as they would be read back, which differs only where an adopted column keeps less."""

    def fetch(self, system_ids: Sequence[str]) -> list[Row]: ...

    def write(self, rows: Sequence[Row], bookmark: Bookmark, absent: Collection[str] = ()) -> RowCounts:
        """Stores rows with distinct keys and ids, in place of any row with the same key or id.

        Raises `KeyTaken` rather than lose a row whose id is neither among `rows` nor in `absent`.
        Here and in `delete`, the rows that come and go are added to the bookmark's. The checksum that is stored is the
        last one with this write's changes, whichever `bookmark` holds.
        """

    def delete(self, system_ids: Iterable[Sequence[str]], bookmark: Bookmark) -> RowCounts:
        """Deletes batches of ids. They may be gone through more than once."""


class LiveColumns(Protocol):
    """Writing single columns of one company's live rows. Rows that are kept after their deletion are left alone."""

    def add_missing(self) -> None:
        """Alters a table that lacks only values which a fill can bring. Each company's bookmark loses those fields."""

    def is_empty(self, name: str) -> bool:
        """Whether the column has bcdesk's own type, and only NULL."""

    def value_after(self, field: Field, after: int | str | None, rows: int) -> object:
        """The field's value that many rows after a value, in the database's order. None if there are fewer rows."""

    def count_between(self, field: Field, after: int | str | None, last: int | str | None) -> int: ...

    def write(self, layout: Layout, rows: Sequence[Row], bookmark: Bookmark | None = None) -> int:
        """Gives the rows with these ids the values of a narrower layout, and returns how many rows that changed."""

    def write_blanks(self, blanks: Mapping[str, object], versions: FieldRange, bookmark: Bookmark) -> int:
        """Replaces NULL in the named columns, and returns how many rows that changed."""

    def store_fill(self, bookmark: Bookmark) -> None:
        """Stores a bookmark whose fill has begun, advanced or ended, and shows that in the status."""


class LiveRows(TableRows, Protocol):
    """The rows that people read, and which other programs may therefore have changed."""

    @property
    def columns(self) -> LiveColumns: ...

    def seen_through(self, change: Callable[[Row], Row]) -> "LiveRows":
        """The same rows, but `scan`, `fetch` and `as_stored` pass each whole row through `change`."""

    def count_unversioned(self) -> int:
        """The rows that another program wrote with no version, or a negative one."""

    def has_unusable_ids(self) -> bool:
        """Whether another program wrote a row with no SystemId, a malformed one, or another row's."""

    def checksum(self) -> Checksum:
        """Computes the checksum of the rows that the copy holds now."""

    def replace_bookmark(self, bookmark: Bookmark) -> None:
        """Stores the bookmark as it is, with its own checksum."""


class Sink(ABC):
    """Where a load puts one company's rows of a table. It fills `staging`, and then publishes it in one step."""

    @property
    @abstractmethod
    def staging(self) -> TableRows: ...

    @abstractmethod
    def start_staging(self, bookmark: Bookmark, expected_rows: int | None) -> None:
        """Empties staging for a new load. A sink that cannot hold that many rows refuses here, before they are read."""

    @abstractmethod
    def discard_staging(self) -> None: ...

    @abstractmethod
    def publish(self, bookmark: Bookmark, staged: int, check_deletions: Callable[[int, int], None]) -> RowCounts:
        """Makes the `staged` rows visible, all or none. `check_deletions(to delete, present)` may refuse."""


class Replica(Sink):
    """A table that keeps a bookmark with its rows, so that it can be synced and verified.

    Publishing makes the live rows equal to the staged ones. It also ends any pass of a verify.
    """

    @property
    @abstractmethod
    def live(self) -> LiveRows: ...

    @abstractmethod
    def live_ids(self) -> Iterator[list[str]]:
        """Batches of the live rows' SystemIds, also while the table lacks a column. None come if it is missing."""

    @abstractmethod
    def owner(self) -> Owner | None: ...

    @abstractmethod
    def set_owner(self, owner: Owner) -> None: ...

    @abstractmethod
    def verify_progress(self) -> VerifyProgress: ...

    @abstractmethod
    def set_verify_progress(self, progress: VerifyProgress) -> None: ...

    @abstractmethod
    def prepare(self) -> None:
        """Creates the table, or alters it to hold the layout."""
