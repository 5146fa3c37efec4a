"""The leftovers that wait for someone to keep or remove them."""

from collections.abc import Collection

from bcdesk.destinations.database import SqlDestination
from bcdesk.destinations.metadata.leftover_records import decode_leftovers, first_record, setting_name
from bcdesk.destinations.metadata.records import read_records
from bcdesk.model.leftovers import Leftovers


def undecided(destination: SqlDestination, only: Collection[tuple[str, str]] | None = None) -> dict[str, Leftovers]:
    """By table key. It reads only bcdesk's own tables, so it tells what the last load or sync found.

    `only` picks companies' parts of tables by `key_of`, for a database that several projects write.
    """
    session, books = destination.session, destination.books
    if not destination.is_set_up():
        return {}
    bookmarks = destination.live_bookmarks()

    def work() -> dict[str, Leftovers]:
        settings = {row["name"]: row["value"] for row in books.settings.rows(session)}
        parts = {(row["table_key"], row["company_id"]) for row in books.results.rows(session)}
        found: dict[str, Leftovers] = {}
        for key, company_id in sorted(parts if only is None else parts.intersection(only)):
            record = decode_leftovers(settings.get(setting_name(key, company_id)))
            if record is None:
                tables = read_records(session, books, table_key=key)
                if not tables:
                    continue
                record = first_record(tables[0], bookmarks.get((key, company_id)))
            columns = tuple(column.name for column in record.columns if column.state == "undecided")
            replaced = tuple(
                name
                for field in record.replaced
                if field.until and field.state == "undecided"
                for table in read_records(session, books, table_key=key)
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
