"""Which project writes each company's rows in a table. It is a row of bcdesk_settings, which outlasts a bookmark."""

from collections.abc import Callable, Iterable

import msgspec

from bcdesk.destinations.metadata.tables import MetadataTables
from bcdesk.destinations.session import Session
from bcdesk.destinations.tables import digest
from bcdesk.model.destination import NO_VERIFY_PROGRESS, Owner, VerifyProgress

_KIND = "verify"


def _setting_name(table_key: str, company_id: str) -> str:
    """A digest, because a setting's name has at most 40 characters."""
    return "owner:" + digest(f"{company_id} {table_key}")


def read_owner(session: Session, metadata: MetadataTables, table_key: str, company_id: str) -> Owner | None:
    """Within a transaction, as is `write_owner`. A damaged row counts as none."""
    return _decoded(metadata.setting(session, _setting_name(table_key, company_id)))


def read_owners(
    session: Session, metadata: MetadataTables, keys: Iterable[tuple[str, str]]
) -> dict[tuple[str, str], Owner | None]:
    """`read_owner` for many pairs of a table's key and a company's id, in one query."""
    settings = {row["name"]: row["value"] for row in metadata.settings.rows(session)}
    return {key: _decoded(settings.get(_setting_name(*key))) for key in keys}


def _decoded(text: str | None) -> Owner | None:
    try:
        return msgspec.json.decode(text or "", type=Owner)
    except msgspec.DecodeError:
        return None


def delete_owner(session: Session, metadata: MetadataTables, table_key: str, company_id: str) -> None:
    metadata.settings.delete(session, name=_setting_name(table_key, company_id))


def write_owner(session: Session, metadata: MetadataTables, table_key: str, company_id: str, owner: Owner) -> None:
    metadata.settings.put(session, name=_setting_name(table_key, company_id), value=msgspec.json.encode(owner).decode())


def all_verify_progress(session: Session, metadata: MetadataTables) -> dict[tuple[str, str], VerifyProgress]:
    """By table key and company id."""
    rows = metadata.bookmarks.rows(session, kind=_KIND)
    return {(row["table_key"], row["company_id"]): _decode(row["state"]) for row in rows}


def read_place(session: Session, metadata: MetadataTables, table_key: str, company_id: str) -> VerifyProgress:
    row = metadata.bookmarks.get(session, table_key=table_key, company_id=company_id, kind=_KIND)
    return _decode(row["state"]) if row else NO_VERIFY_PROGRESS


def write_place(
    session: Session, metadata: MetadataTables, table_key: str, company_id: str, place: VerifyProgress
) -> None:
    state = msgspec.json.encode(place).decode()
    metadata.bookmarks.put(session, table_key=table_key, company_id=company_id, kind=_KIND, state=state)


def change_verify_progress(
    session: Session,
    metadata: MetadataTables,
    table_key: str,
    company_id: str,
    change: Callable[[VerifyProgress], VerifyProgress],
) -> None:
    place = read_place(session, metadata, table_key, company_id)
    if (changed := change(place)) != place:
        write_place(session, metadata, table_key, company_id, changed)


def _decode(state: str | None) -> VerifyProgress:
    """A damaged row costs only the rows that have to be compared again."""
    try:
        return msgspec.json.decode(state or "", type=VerifyProgress)
    except msgspec.DecodeError:
        return NO_VERIFY_PROGRESS
