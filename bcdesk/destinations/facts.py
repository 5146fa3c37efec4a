"""Reading and writing the facts about each table, in bcdesk_results. The view bcdesk_status shows them."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec
import sqlalchemy as sa

from bcdesk.destinations.database import SqlDestination
from bcdesk.destinations.metadata.company_state import read_owner, read_owners
from bcdesk.destinations.metadata.leftovers import decode_leftovers, first_record, setting_name
from bcdesk.destinations.metadata.records import read_records
from bcdesk.destinations.metadata.tables import table_key
from bcdesk.model.destination import ALL_COMPANIES
from bcdesk.model.facts import Evidence, TableFacts, TableJudgement, UnrepairedDifferences
from bcdesk.model.leftovers import Leftovers
from bcdesk.model.values import moment_text
from bcdesk.model.verdict import NOT_LOADED

Key = tuple[str, str]
Update = Callable[[TableFacts], tuple[TableFacts, TableJudgement] | None]
"""Gives the new facts with their judgement, or None to leave the row as it is."""


def stored_facts(destination: SqlDestination) -> list[TableFacts]:
    session, metadata = destination.session, destination.metadata

    def work() -> list[TableFacts]:
        results = metadata.results.rows(session)
        numbers = {row["table_key"]: row["table_no"] for row in metadata.tables.rows(session)}
        times = {_key_of(row): row["as_of"] for row in metadata.bookmarks.rows(session, kind="live")}
        owners = read_owners(session, metadata, map(_key_of, results))
        return [
            replace(_facts(row, times.get(_key_of(row)), numbers.get(row["table_key"])), owner=owners[_key_of(row)])
            for row in results
        ]

    return session.read(work)


def dropped_tables(destination: SqlDestination, stored: Collection[TableFacts]) -> set[str]:
    """The keys of those that bcdesk once made, and that are no longer there."""
    session = destination.session
    made = {row["table_key"] for row in session.read(lambda: destination.metadata.tables.rows(session))}
    companies = {each.id: each for each in (ALL_COMPANIES, *destination.companies())}
    places = {
        each.key[0]: destination.location(each.output, companies[each.key[1]])
        for each in stored
        if each.key[0] in made and each.key[1] in companies
    }
    return {key for key, place in places.items() if key == table_key(place) and not destination.inspect(place)}


def update_facts(destination: SqlDestination, key: Key, output: str, company: str, update: Update) -> None:
    """Within a transaction. `company` is the stored name."""
    session, metadata = destination.session, destination.metadata
    where = {"table_key": key[0], "company_id": key[1]}
    row = (metadata.results.get(session, **where) or where) | {"table_name": output, "company": company}
    bookmark = metadata.bookmarks.get(session, **where, kind="live")
    facts = _facts(row, bookmark["as_of"] if bookmark else None)
    if updated := update(replace(facts, owner=read_owner(session, metadata, *key))):
        metadata.results.put(session, **where, **_columns(*updated))


def store_judgements(destination: SqlDestination, judged: Iterable[tuple[TableFacts, TableJudgement]]) -> None:
    """For what changes without a run. A row that a run has written since its facts were read keeps that judgement."""
    session, book = destination.session, destination.metadata.results
    if book.missing_columns:
        return
    rows = {_key_of(row): row for row in session.read(lambda: book.rows(session))}
    stale = [(facts, _judged_columns(each)) for facts, each in judged if facts.key in rows]
    stale = [(facts, values) for facts, values in stale if rows[facts.key] | values != rows[facts.key]]

    def work() -> None:
        column = partial(session.column, book.schema)
        for facts, values in stale:
            unchanged = dict(zip(book.schema.primary_key, facts.key, strict=True)) | {
                "last_run_at": facts.last_run_at or None,
                "last_verified_at": facts.last_verified_at or None,
            }
            update = sa.update(session.table(book.schema)).values({column(name): each for name, each in values.items()})
            session.change(update.where(*(column(name) == each for name, each in unchanged.items())))

    if stale:
        session.write(work)


def _key_of(row: Mapping[str, Any]) -> Key:
    return row["table_key"], row["company_id"]


def _facts(row: Mapping[str, Any], as_of: str | None, table: int | None = None) -> TableFacts:
    facts = TableFacts(
        _key_of(row),
        output=row["table_name"] or "",
        company=row["company"] or "",
        as_of=as_of or "",
        rows=row.get("row_count"),
        last_run_at=row.get("last_run_at") or "",
        last_result=row.get("last_result") or "",
        last_error=row.get("last_error") or "",
        last_verified_at=row.get("last_verified_at") or "",
        verify_result=row.get("verify_result") or "",
    )
    try:
        evidence = msgspec.json.decode(row.get("evidence") or "", type=Evidence)
    except msgspec.DecodeError:
        evidence = _evidence_in_words(facts)
    return replace(facts, evidence=evidence if evidence.table is not None else replace(evidence, table=table))


def _evidence_in_words(facts: TableFacts) -> Evidence:
    """A row that was written before there was a column for evidence has only the last verify's summary."""
    summary = facts.verify_result
    is_finding = summary and not (summary.startswith(("equal", NOT_LOADED)) or summary.endswith("repaired"))
    return Evidence(finding=UnrepairedDifferences(facts.last_verified_at, in_values=True) if is_finding else None)


def _columns(facts: TableFacts, judged: TableJudgement) -> dict[str, object]:
    evidence, coverage = facts.evidence, facts.evidence.coverage
    return {
        "output_key": facts.output.casefold(),
        "table_name": facts.output,
        "company": facts.company,
        "row_count": facts.rows,
        "last_run_at": facts.last_run_at or None,
        "last_result": facts.last_result or None,
        "last_error": facts.last_error or None,
        "last_verified_at": facts.last_verified_at or None,
        "verify_result": facts.verify_result or None,
        "evidence": msgspec.json.encode(evidence).decode(),
        "values_verified_at": evidence.values_verified or None,
        "row_filter": coverage.filter if coverage else None,
        "fields_left_out": "; ".join(coverage.fields_left_out) if coverage else None,
    } | _judged_columns(judged)


def _judged_columns(judged: TableJudgement) -> dict[str, object]:
    behind_after = moment_text(judged.behind_after.replace(microsecond=0)) if judged.behind_after else None
    return {"judged_state": judged.state, "behind_after": behind_after}


def undecided_leftovers(
    destination: SqlDestination, only: Collection[tuple[str, str]] | None = None
) -> dict[str, Leftovers]:
    """By table key. It reads only bcdesk's own tables, so it tells what the last load or sync found.

    `only` picks companies' parts of tables by `key_of`, for a database that several projects write.
    """
    session, metadata = destination.session, destination.metadata
    if not destination.is_set_up():
        return {}
    bookmarks = destination.live_bookmarks()

    def work() -> dict[str, Leftovers]:
        settings = {row["name"]: row["value"] for row in metadata.settings.rows(session)}
        parts = {(row["table_key"], row["company_id"]) for row in metadata.results.rows(session)}
        found: dict[str, Leftovers] = {}
        for key, company_id in sorted(parts if only is None else parts.intersection(only)):
            record = decode_leftovers(settings.get(setting_name(key, company_id)))
            if record is None:
                tables = read_records(session, metadata, table_key=key)
                if not tables:
                    continue
                record = first_record(tables[0], bookmarks.get((key, company_id)))
            columns = tuple(column.name for column in record.columns if column.state == "undecided")
            replaced = tuple(
                name
                for field in record.replaced
                if field.until and field.state == "undecided"
                for table in read_records(session, metadata, table_key=key)
                if (name := table.column_of(field.no))
            )
            if leftovers := Leftovers(columns, record.flagged_rows == "undecided", replaced):
                found[key] = found.get(key, Leftovers()).merged(leftovers)
        return found

    return session.read(work)


def is_company_kept(destination: SqlDestination, key: tuple[str, str]) -> bool:
    """Whether someone chose to keep a company's rows after it left the project. `key` comes from `key_of`."""
    record = decode_leftovers(destination.setting(setting_name(*key)))
    return record is not None and record.is_company_kept
