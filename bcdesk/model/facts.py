"""What runs store about each company's rows of a table. `bcdesk.health` judges it. Times are text, in UTC."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta

from bcdesk.model.coverage import Coverage
from bcdesk.model.destination import Owner
from bcdesk.model.errors import Problem
from bcdesk.model.remedies import AdviceParts, Wording

Time = Annotated[str, Meta(pattern=r"\A(\d{4}-[01]\d-[0-3]\d [0-2]\d:[0-5]\d:[0-5]\d(\.\d+)?)?\Z")]
HealthState = Literal["failed", "held", "different", "behind", "changed", "filling", "unproved", "unloaded", "current"]
"""The worst comes first."""

AWAITS_UPGRADE = Problem(
    "sql.upgrade",
    "bcdesk_results lacks the columns that record what has been proved, and bcdesk's account may not add them. Tables "
    "are still copied.",
    "Ask the database's administrator to run what `bcdesk ddl` prints.",
)


@dataclass(frozen=True)
class UnrepairedDifferences:
    """A verify found differences, and did not repair them."""

    at: Time
    in_values: bool
    """Some differences were in values, which a quick verify cannot see."""


@dataclass(frozen=True)
class VerifyFailure:
    """A scheduled verify could not compare the table."""

    error: str
    was_quick: bool
    remedy: AdviceParts = ()
    """`error` with its remedies, if it has any."""


@dataclass(frozen=True)
class Repair:
    at: Time
    missing: int
    extra: int
    different: int
    was_loaded: bool = False
    """The table was gone or lacked a column, so it could not be compared, and was loaded again."""


@dataclass(frozen=True)
class Filling:
    """Columns that do not have all their values yet. It commits with the bookmark whose time is `as_of`."""

    columns: tuple[str, ...]
    as_of: str
    percent: int = 0
    """The share of the rows that have been read."""


@dataclass(frozen=True)
class Evidence:
    """What has been proved, when, and with which filter and fields. The fields' names are stored as JSON keys."""

    table: int | None = None
    """BC's number for the table."""
    has_own_name: bool = False
    """The output is not the one that an entry without `output` gets."""
    definition: str = ""
    """A digest of the filter and mapping with which the rows were last copied. It is empty if unknown."""
    coverage: Coverage | None = None
    sync_began: Time = ""
    """By the server's clock, when the sync that last advanced the bookmark began. The bookmark has BC's time."""
    values_verified: Time = ""
    """Every value has been read from BC, or compared with it, at this time or later. It is empty if unknown."""
    first_recorded: Time = ""
    """Where `values_verified` is not known, the time allowed for a verify counts from here."""
    apps: str = ""
    """BC's version and apps when the values were verified."""
    apps_changed: bool = False
    finding: UnrepairedDifferences | None = None
    undated: int = 0
    """Rows that differed at the last verify, and of which only the next sync can show that they were pending."""
    verify_failure: VerifyFailure | None = None
    repair: Repair | None = None
    """The latest repair."""
    remedy: AdviceParts = ()
    """The table's `last_error` with its remedies, if it has any."""
    filling: Filling | None = None


@dataclass(frozen=True)
class TableFacts:
    key: tuple[str, str]
    """The table's key in the database, and the company's id."""
    output: str
    company: str
    """The value of `_company`. It is empty for a table that all companies share."""
    as_of: str = ""
    """The bookmark's time. It is empty while there is no bookmark."""
    rows: int | None = None
    last_run_at: str = ""
    last_result: str = ""
    last_error: str = ""
    last_verified_at: str = ""
    verify_result: str = ""
    evidence: Evidence = field(default_factory=Evidence)
    owner: Owner | None = None
    is_dropped: bool = False


@dataclass(frozen=True)
class TableJudgement:
    state: HealthState
    reason: Wording = ""
    behind_after: datetime | None = None
    """When the table falls behind, unless a run brings it up to date first."""
    is_filling: bool = False
    """The state is shown as `filling`. It is stored as `changed`, which every bcdesk_status shows as pending."""
