"""Checking several companies' rows of a table at once, for a sync that has nothing to write to them."""

from collections.abc import Mapping

from bcdesk.destinations.metadata.company_state import setting_name
from bcdesk.destinations.metadata.leftovers import LeftoverRecord, no_leftovers
from bcdesk.destinations.metadata.tables import decode_json, encode_json
from bcdesk.destinations.writing.row_summary import RowSummary, summarize_rows
from bcdesk.destinations.writing.table import SqlTable
from bcdesk.model.destination import Bookmark, Checksum, CompanyRecord, Owner
from bcdesk.model.layout import is_version


def intact_companies(table: SqlTable, expected: Mapping[CompanyRecord, Bookmark], owner: Owner) -> list[CompanyRecord]:
    """Those that have this bookmark and this owner, no leftovers, and just the rows that the bookmark describes.

    Call this within a transaction, with the table's lock held.
    """
    session, metadata = table.session, table.metadata
    stored = {
        row["company_id"]: row["state"] for row in metadata.bookmarks.rows(session, table_key=table.key, kind="live")
    }
    names = {
        company: (setting_name("owner", table.key, company.id), setting_name("left", table.key, company.id))
        for company in expected
    }
    settings = metadata.some_settings(session, [name for pair in names.values() for name in pair])
    ordinary_leftovers = no_leftovers(table.layout)
    ordinary = {
        company: bookmark
        for company, bookmark in expected.items()
        if decode_json(stored.get(company.id), Bookmark) == bookmark
        and decode_json(settings.get(names[company][0]), Owner) == owner
        and decode_json(settings.get(names[company][1]), LeftoverRecord) == ordinary_leftovers
    }
    if table.layout.history:
        started = table.companies_with_history()
        ordinary = {company: bookmark for company, bookmark in ordinary.items() if company.stored_name in started}
    return _with_rows_as_left(table, ordinary) if ordinary else []


def _with_rows_as_left(table: SqlTable, bookmarks: Mapping[CompanyRecord, Bookmark]) -> list[CompanyRecord]:
    """Besides having the bookmark's checksum, the rows must all have versions below the bookmark's."""
    names = [company.stored_name for company in bookmarks]
    found = summarize_rows(table, names)
    if not found.keys() <= set(names):
        return []  # The database takes another spelling, such as one with a trailing space, for one of the names.

    def is_as_left(rows: RowSummary | None, bookmark: Bookmark) -> bool:
        if rows is None:
            return bookmark.checksum == Checksum()
        # SQLite lets text into the column, and sorts it above every number.
        has_versions = is_version(rows.lowest_version) and is_version(rows.highest_version)
        return has_versions and rows.highest_version < bookmark.version and rows.checksum == bookmark.checksum

    return [company for company, bookmark in bookmarks.items() if is_as_left(found.get(company.stored_name), bookmark)]


def store_live_bookmarks(table: SqlTable, bookmarks: Mapping[CompanyRecord, Bookmark]) -> None:
    """Call this within a transaction."""
    rows = [
        {"table_key": table.key, "company_id": company.id, "kind": "live"}
        | {"row_version": bookmark.version, "as_of": bookmark.as_of, "state": encode_json(bookmark)}
        for company, bookmark in bookmarks.items()
    ]
    table.metadata.bookmarks.put_all(table.session, "company_id", rows)
