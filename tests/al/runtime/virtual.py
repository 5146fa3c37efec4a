"""The rows of the system tables that describe the demo's database: its tables, fields, companies and apps."""

from bcdesk.demo.relations import relation_of
from bcdesk.demo.storage.store import RowStore
from bcdesk.demo.tables.collation import key_of
from bcdesk.demo.tables.schema import SYSTEM_FIELDS, SYSTEM_ID, VERSION

# BC's table Field gives the size in bytes for every other type.
_FIXED_LENGTH = 4


def _tables(session, span):
    return [each for each in session.definitions() if _within(each.id, span)]


def _within(number, span):
    return (span.low is None or number >= span.low) and (span.high is None or number <= span.high)


def _fields(session, span):
    for table in _tables(session, span):
        for field in (*table.fields.values(), *(each for no, each in SYSTEM_FIELDS.items() if no != VERSION)):
            related_table, related_field = relation_of(session.state.tables, table, field) or (0, 0)
            yield {
                "TableNo": table.id,
                "No.": field.no,
                "FieldName": field.name,
                "Type": field.type,
                "Len": field.length or _FIXED_LENGTH,
                "Class": field.kind,
                "Enabled": field.enabled,
                "Field Caption": field.name,
                "RelationTableNo": related_table,
                "RelationFieldNo": related_field,
                "ObsoleteState": field.state,
            }


def _table_metadata(session, span):
    for table in _tables(session, span):
        yield {
            "ID": table.id,
            "Name": table.name,
            "Caption": table.name,
            "DataPerCompany": table.per_company,
            "ObsoleteState": "Removed" if table.removed else "No",
        } | session.table_metadata.get(table.id, {})


def _apps(session, span):
    for app_id, app in session.state.apps.items():
        names = ("Version Major", "Version Minor", "Version Build", "Version Revision")
        version = dict(zip(names, map(int, app.version.split(".")), strict=True))
        yield {"App ID": app_id, "Name": app.name, "Publisher": app.publisher} | version


def _companies(session, span):
    return ({"Name": each.name, "Display Name": each.display_name, "Id": each.id} for each in session.state.companies)


SOURCES = {"Field": _fields, "Table Metadata": _table_metadata, "NAV App Installed App": _apps, "Company": _companies}


def store_of(session, table, span):
    def stored(column, value):
        if column.type.kind != "Option":
            return value
        ordinals = {name.lower(): number for number, name in column.type.members}
        return ordinals.get(value.lower(), ordinals.get("binary"))

    rows = []
    for number, named in enumerate(SOURCES[table.name](session, span)):
        columns = (table.named[name.lower()] for name in named)
        row = {column.no: stored(column, value) for column, value in zip(columns, named.values(), strict=True)}
        rows.append(row | {VERSION: "1", SYSTEM_ID: f"00000000-0000-0000-0000-{number:012}"})
    return RowStore((key_of(table.definition, row), row) for row in rows)
