"""The stored facts by which each table's health is judged: its row of bcdesk_results, and its leftovers."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from bcdesk.destinations.database import SqlDestination
from bcdesk.destinations.metadata.company_state import CompanyState, setting_name
from bcdesk.destinations.metadata.leftovers import LeftoverRecord, infer_leftovers
from bcdesk.destinations.metadata.records import read_record
from bcdesk.destinations.metadata.tables import decode_json, encode_json, table_key
from bcdesk.model.destination import ALL_COMPANIES, Bookmark, CompanyRecord, Owner
from bcdesk.model.facts import Evidence, TableFacts, TableJudgement, UnrepairedDifferences
from bcdesk.model.leftovers import Leftovers
from bcdesk.model.values import moment_text
from bcdesk.model.verdict import NOT_LOADED

Key = tuple[str, str]
"""A table's key and a company's id, as `SqlDestination.key_of` gives them."""
Update = Callable[[TableFacts], tuple[TableFacts, TableJudgement] | None]
"""A function that gives the new facts with their judgement, or None to leave the row as it is."""


def stored_facts(destination: SqlDestination) -> list[TableFacts]:
    session, metadata = destination.session, destination.metadata

    def work() -> list[TableFacts]:
        results = {_key_of(row): row for row in metadata.results.rows(session)}
        numbers = {row["table_key"]: row["table_no"] for row in metadata.tables.rows(session)}
        times = {_key_of(row): row["as_of"] for row in metadata.bookmarks.rows(session, kind="live")}
        settings = metadata.all_settings(session)
        owners = {key: decode_json(settings.get(setting_name("owner", *key)), Owner) for key in results}
        return [_facts_of(row, times.get(key), owners[key], numbers.get(key[0])) for key, row in results.items()]

    return session.read(work)


def dropped_tables(destination: SqlDestination, stored: Collection[TableFacts]) -> set[str]:
    """The keys of the tables that bcdesk once made, and that are no longer there."""
    session = destination.session
    made = {row["table_key"] for row in session.read(lambda: destination.metadata.tables.rows(session))}
    companies = {company.id: company for company in (ALL_COMPANIES, *destination.companies())}
    locations = {
        facts.key[0]: destination.location(facts.output, companies[facts.key[1]])
        for facts in stored
        if facts.key[0] in made and facts.key[1] in companies
    }
    return {key for key, table in locations.items() if key == table_key(table) and not destination.inspect(table)}


def update_facts(destination: SqlDestination, key: Key, output: str, company: str, update: Update) -> None:
    """Call this within a transaction. `company` is the stored name."""
    session, metadata = destination.session, destination.metadata
    state = CompanyState(session, metadata, *key)
    row = (metadata.results.get(session, **state.key) or state.key) | {"table_name": output, "company": company}
    bookmark = metadata.bookmarks.get(session, **state.key, kind="live")
    if updated := update(_facts_of(row, bookmark["as_of"] if bookmark else None, state.owner())):
        metadata.results.put(session, **state.key, **_values_of(*updated))


def update_facts_of_companies(
    destination: SqlDestination, output: str, owner: Owner, bookmarks: Mapping[CompanyRecord, Bookmark], update: Update
) -> None:
    """Like `update_facts`, for companies of one SQL table whose owner and live bookmarks the caller knows."""
    session, results = destination.session, destination.metadata.results
    table, _ = destination.key_of(output, next(iter(bookmarks)))
    stored, changed = {row["company_id"]: row for row in results.rows(session, table_key=table)}, []
    for company, bookmark in bookmarks.items():
        key = {"table_key": table, "company_id": company.id}
        row = stored.get(company.id, key) | {"table_name": output, "company": company.stored_name}
        if updated := update(_facts_of(row, bookmark.as_of, owner)):
            changed.append(key | _values_of(*updated))
    if changed:
        results.put_all(session, "company_id", changed)


def store_judgements(destination: SqlDestination, judged: Iterable[tuple[TableFacts, TableJudgement]]) -> None:
    """Stores judgements that changed without a run. A row that a run has written in the meantime is left alone."""
    session, results = destination.session, destination.metadata.results
    if results.missing_columns:
        return
    rows = {_key_of(row): row for row in session.read(lambda: results.rows(session))}
    wanted = [(facts, _judgement_values(judgement)) for facts, judgement in judged if facts.key in rows]
    stale = [(facts, values) for facts, values in wanted if not values.items() <= rows[facts.key].items()]

    def work() -> None:
        for facts, values in stale:
            unchanged: dict[str, str | None] = dict(zip(results.schema.primary_key, facts.key, strict=True))
            unchanged |= {"last_run_at": facts.last_run_at or None, "last_verified_at": facts.last_verified_at or None}
            session.update(results.schema, values, *results.conditions(session, unchanged))

    if stale:
        session.write(work)


def _key_of(row: Mapping[str, Any]) -> Key:
    return row["table_key"], row["company_id"]


def _facts_of(row: Mapping[str, Any], as_of: str | None, owner: Owner | None, table: int | None = None) -> TableFacts:
    evidence = decode_json(row.get("evidence"), Evidence) or _evidence_from_summary(row)
    return TableFacts(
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
        evidence=evidence if evidence.table is not None else replace(evidence, table=table),
        owner=owner,
    )


def _evidence_from_summary(row: Mapping[str, Any]) -> Evidence:
    """A row that was written before there was a column for evidence has only the last verify's summary."""
    summary, verified_at = row.get("verify_result") or "", row.get("last_verified_at") or ""
    is_finding = summary and not (summary.startswith(("equal", NOT_LOADED)) or summary.endswith("repaired"))
    return Evidence(finding=UnrepairedDifferences(verified_at, in_values=True) if is_finding else None)


def _values_of(facts: TableFacts, judged: TableJudgement) -> dict[str, object]:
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
        "evidence": encode_json(evidence),
        "values_verified_at": evidence.values_verified or None,
        "row_filter": coverage.filter if coverage else None,
        "fields_left_out": "; ".join(coverage.fields_left_out) if coverage else None,
    } | _judgement_values(judged)


def _judgement_values(judged: TableJudgement) -> dict[str, object]:
    behind_after = moment_text(judged.behind_after.replace(microsecond=0)) if judged.behind_after else None
    return {"judged_state": judged.state, "behind_after": behind_after}


def undecided_leftovers(destination: SqlDestination, only: Collection[Key] | None = None) -> dict[str, Leftovers]:
    """The leftovers that wait for someone to keep or remove them, by table key.

    It reads only bcdesk's own tables, so it tells what the last load or sync found. `only` picks tables and companies,
    for a database that several projects write.
    """
    session, metadata = destination.session, destination.metadata
    if not destination.is_set_up():
        return {}
    bookmarks = destination.live_bookmarks()

    def work() -> dict[str, Leftovers]:
        settings = metadata.all_settings(session)
        keys = set(map(_key_of, metadata.results.rows(session)))
        found: dict[str, Leftovers] = {}
        for key, company_id in sorted(keys if only is None else keys.intersection(only)):
            record = decode_json(settings.get(setting_name("left", key, company_id)), LeftoverRecord)
            if record is None:
                table = read_record(session, metadata, key)
                if table is None:
                    continue
                record = infer_leftovers(table, bookmarks.get((key, company_id)))
            columns = tuple(column.name for column in record.columns if column.state == "undecided")
            numbers = [field.no for field in record.replaced if field.until and field.state == "undecided"]
            table = read_record(session, metadata, key) if numbers else None
            replaced = tuple(filter(None, map(table.column_of, numbers))) if table else ()
            if leftovers := Leftovers(
                columns, record.flagged_rows == "undecided", replaced, record.history == "undecided"
            ):
                found[key] = found.get(key, Leftovers()).merged(leftovers)
        return found

    return session.read(work)


def is_company_kept(destination: SqlDestination, key: Key) -> bool:
    """Whether someone chose to keep a company's rows after it left the project."""
    record = decode_json(destination.setting(setting_name("left", *key)), LeftoverRecord)
    return record is not None and record.is_company_kept
