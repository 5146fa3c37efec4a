"""Counting a project's rows outside a run, with no request that makes BC look through a whole large table."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from math import ceil

from bcdesk.bc.failures import NO_COUNT
from bcdesk.bc.source import BusinessCentral
from bcdesk.mapping import build_layout
from bcdesk.model.errors import BcdeskError, result_or_error, unwrap
from bcdesk.model.source import Selection
from bcdesk.model.tables import Company, Table
from bcdesk.planning.companies import ProjectCompany
from bcdesk.planning.tables import TablePlan
from bcdesk.replication.reading import integer_key_field, split_range


@dataclass(frozen=True)
class CountedCopy:
    """One company's part of a table."""

    plan: TablePlan
    company: ProjectCompany
    whole: int | BcdeskError
    """The rows without the filter. BC counts those from an index of sums, so that is cheap for any table."""


def count_whole_tables(
    source: BusinessCentral, copies: Sequence[tuple[TablePlan, ProjectCompany]], threads: int
) -> list[CountedCopy]:
    """Takes one request for each company, and one more for each endpoint. The result is in the order of `copies`."""
    refs: dict[Company, list[int | str]] = defaultdict(list)
    for plan, matched in copies:
        if isinstance(matched.company, Company):
            refs[matched.company].append(plan.table.ref)

    def count(company: Company) -> dict[int | str, int | BcdeskError]:
        counts, _ = source.count(company, [Selection(ref) for ref in refs[company]])
        return dict(zip(refs[company], counts, strict=True))

    with ThreadPoolExecutor(threads) as pool:
        found = dict(zip(refs, pool.map(count, refs), strict=True))
    return [
        CountedCopy(plan, matched, found[company][plan.table.ref] if isinstance(company, Company) else company)
        for plan, matched in copies
        for company in [matched.company]
    ]


def count_in_view(
    source: BusinessCentral, company: Company, table: Table, view: str, whole: int | BcdeskError
) -> int | BcdeskError:
    """The rows within a resolved filter, of a table with `whole` rows. `NO_COUNT` says that BC cannot tell."""
    if not view or not whole or isinstance(whole, BcdeskError):
        return whole
    if whole <= source.http.control.limits.scan_rows:
        return source.count(company, [Selection(table.ref, view)])[0][0]
    return result_or_error(partial(_count_in_key_ranges, source, company, table, view, whole))


def known_count(count: int | BcdeskError) -> int | None:
    """Returns None for rows that BC cannot count, and raises any other error."""
    return None if isinstance(count, BcdeskError) and count.code == NO_COUNT else unwrap(count)


def _count_in_key_ranges(source: BusinessCentral, company: Company, table: Table, view: str, whole: int) -> int:
    layout, _ = build_layout(table, "")
    if not table.endpoint:
        (rows,), _ = source.table_reader(company, layout, view).count([()])
        return rows
    field = integer_key_field(layout)
    if keys := field and source.endpoint_reader(company, layout).key_range(field):
        reader, pieces = (
            source.endpoint_reader(company, layout, view),
            ceil(whole / source.http.control.limits.scan_rows),
        )
        counts = [reader.in_key_range(piece).count().rows for piece in split_range(keys, pieces)]
        if None not in counts:
            return sum(filter(None, counts))
    raise BcdeskError(NO_COUNT, f"{table} is too large to count within its filter.")
