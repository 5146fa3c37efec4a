"""The place of each verify's pass, as a row of bcdesk_bookmarks. These run within the caller's transaction."""

from collections.abc import Callable

import msgspec

from bcdesk.destinations.metadata.tables import MetadataTables
from bcdesk.destinations.session import Session
from bcdesk.model.destination import NO_VERIFY_PROGRESS, VerifyProgress

_KIND = "verify"


def read_places(session: Session, books: MetadataTables) -> dict[tuple[str, str], VerifyProgress]:
    """By table key and company id."""
    rows = books.bookmarks.rows(session, kind=_KIND)
    return {(row["table_key"], row["company_id"]): _decode(row["state"]) for row in rows}


def read_place(session: Session, books: MetadataTables, table_key: str, company_id: str) -> VerifyProgress:
    row = books.bookmarks.get(session, table_key=table_key, company_id=company_id, kind=_KIND)
    return _decode(row["state"]) if row else NO_VERIFY_PROGRESS


def write_place(
    session: Session, books: MetadataTables, table_key: str, company_id: str, place: VerifyProgress
) -> None:
    state = msgspec.json.encode(place).decode()
    books.bookmarks.put(session, table_key=table_key, company_id=company_id, kind=_KIND, state=state)


def change_place(
    session: Session,
    books: MetadataTables,
    table_key: str,
    company_id: str,
    change: Callable[[VerifyProgress], VerifyProgress],
) -> None:
    place = read_place(session, books, table_key, company_id)
    if (changed := change(place)) != place:
        write_place(session, books, table_key, company_id, changed)


def _decode(state: str | None) -> VerifyProgress:
    """A damaged row costs only the rows that have to be compared again."""
    try:
        return msgspec.json.decode(state or "", type=VerifyProgress)
    except msgspec.DecodeError:
        return NO_VERIFY_PROGRESS
