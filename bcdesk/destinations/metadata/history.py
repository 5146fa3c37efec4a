"""What is known about a table's history beyond its rows. It is a row of bcdesk_settings."""

from collections.abc import Collection, Mapping

import msgspec

from bcdesk.destinations.metadata.tables import MetadataTables, decode_json, encode_json
from bcdesk.destinations.session import Session
from bcdesk.model.values import digest

LOST = "lost"


class CompanyHistory(msgspec.Struct, omit_defaults=True):
    unfilled: tuple[int, ...] = ()
    """The fields whose first values have not all arrived, so that a NULL may only mean that none is known."""
    dates: tuple[int, ...] = ()
    """The fields from which the closing flag of the current versions was made."""
    masks: dict[int, str] = {}
    """The masks that the current versions' values have, by field. It is `LOST` where a rewrite left no value."""


class HistoryRecord(msgspec.Struct, omit_defaults=True):
    last: str = ""
    """The latest time at which a version began or ended."""
    companies: dict[str, CompanyHistory] = {}
    """The companies whose current versions follow the copy, by the name in `_company`."""


def _setting_name(table_key: str) -> str:
    return f"past:{digest(table_key)}"


def read_history_record(session: Session, metadata: MetadataTables, table_key: str) -> HistoryRecord:
    return decode_json(metadata.setting(session, _setting_name(table_key)), HistoryRecord) or HistoryRecord()


def write_history_record(session: Session, metadata: MetadataTables, table_key: str, record: HistoryRecord) -> None:
    metadata.settings.put(session, name=_setting_name(table_key), value=encode_json(record))


def note_unfilled(
    session: Session, metadata: MetadataTables, table_key: str, numbers: Collection[int], only: str | None = None
) -> None:
    """Call this in the transaction that adds or empties the columns of these fields. `only` picks one company."""
    record = read_history_record(session, metadata, table_key)
    companies = [company for name, company in record.companies.items() if only in (None, name)]
    for company in companies:
        company.unfilled = tuple(sorted({*company.unfilled, *numbers}))
    if companies and numbers:
        write_history_record(session, metadata, table_key, record)


def note_new_masks(
    session: Session, metadata: MetadataTables, table_key: str, masks: Mapping[str, Mapping[int, str]]
) -> None:
    """Call this before stored values are masked. `masks` has each company's new ones, by the name in `_company`.

    A clear value that is hashed still shows whether BC changes it. After any other rewrite, such as the blanking of
    another key's hash, a difference from BC's value is no change in BC.
    """
    record = read_history_record(session, metadata, table_key)
    for name, company in record.companies.items():
        for no, kind in masks.get(name, {}).items():
            company.masks[no] = kind if kind == "hash" and no not in company.masks else LOST
    if record.companies:
        write_history_record(session, metadata, table_key, record)
