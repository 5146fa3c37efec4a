"""The Change Log's set-up, and what it has logged so far."""

from datetime import date

from bcdesk.demo.seed.builder import SeedBuilder
from bcdesk.demo.tables import changelog
from bcdesk.demo.tables.catalog import catalog
from bcdesk.demo.tables.schema import MODIFIED_AT

_MASTER_TABLES = (15, 18, 23, 27, 50100, 50101, 50103)
_DOCUMENT_TABLES = (36, 37, 38, 39)
_CREDIT_LIMIT = 20


def add_to(builder: SeedBuilder) -> None:
    extent = builder.company.change_log
    builder.add(changelog.SETUP, {"Change Log Activated": extent != "off"})
    if extent == "off":
        return
    for table in _MASTER_TABLES + _DOCUMENT_TABLES:
        if extent == "full" and table in _MASTER_TABLES:
            logged = dict.fromkeys(("Log Insertion", "Log Modification", "Log Deletion"), "All Fields")
            builder.add(changelog.TABLE_SETUP, {"Table No.": table, **logged})
            continue
        builder.add(changelog.TABLE_SETUP, {"Table No.": table, "Log Deletion": "Some Fields"})
        for no in catalog()[table].key:
            builder.add(changelog.FIELD_SETUP, {"Table No.": table, "Field No.": no, "Log Deletion": True})
    if extent == "full":
        _log_credit_limit_changes(builder)


def _log_credit_limit_changes(builder: SeedBuilder) -> None:
    customers = catalog()[18]
    changed = sorted((row for row in builder.rows[18] if MODIFIED_AT in row), key=lambda row: row[MODIFIED_AT])
    for row in changed:
        moment, before = row[MODIFIED_AT], row | {_CREDIT_LIMIT: "1000"}
        for entry in changelog.entries(customers, [customers.fields[_CREDIT_LIMIT]], before, row, moment):
            number = str(builder.next_number(changelog.ENTRIES))
            builder.add_row(changelog.ENTRIES, {1: number, **entry}, date.fromisoformat(moment[:10]))
