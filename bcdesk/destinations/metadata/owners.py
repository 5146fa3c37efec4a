"""Which project writes each company's rows in a table. It is a row of bcdesk_settings, which outlasts a bookmark."""

from collections.abc import Iterable

import msgspec

from bcdesk.destinations.metadata.tables import MetadataTables
from bcdesk.destinations.schema.tables import digest
from bcdesk.destinations.session import Session
from bcdesk.model.destination import Owner


def _setting_name(table_key: str, company_id: str) -> str:
    """A digest, because a setting's name has at most 40 characters."""
    return "owner:" + digest(f"{company_id} {table_key}")


def read_owner(session: Session, books: MetadataTables, table_key: str, company_id: str) -> Owner | None:
    """Within a transaction, as is `write_owner`. A damaged row counts as none."""
    return _decoded(books.setting(session, _setting_name(table_key, company_id)))


def read_owners(
    session: Session, books: MetadataTables, keys: Iterable[tuple[str, str]]
) -> dict[tuple[str, str], Owner | None]:
    """`read_owner` for many pairs of a table's key and a company's id, in one query."""
    settings = {row["name"]: row["value"] for row in books.settings.rows(session)}
    return {key: _decoded(settings.get(_setting_name(*key))) for key in keys}


def _decoded(text: str | None) -> Owner | None:
    try:
        return msgspec.json.decode(text or "", type=Owner)
    except msgspec.DecodeError:
        return None


def delete_owner(session: Session, books: MetadataTables, table_key: str, company_id: str) -> None:
    books.settings.delete(session, name=_setting_name(table_key, company_id))


def write_owner(session: Session, books: MetadataTables, table_key: str, company_id: str, owner: Owner) -> None:
    books.settings.put(session, name=_setting_name(table_key, company_id), value=msgspec.json.encode(owner).decode())
