"""A table of a history's project: how it is defined, and what it should hold for a state of BC."""

import json
from dataclasses import dataclass

from bcdesk.project import TableSettings
from tests.histories.health.business_central import DAY, GROUP, ID, KEY, REVISION, TABLE, VERSION

VIEWS = {
    "": lambda row, today: True,
    f"WHERE(F{GROUP}x0=FILTER(A|C))": lambda row, today: row[GROUP] in ("A", "C"),
    f"WHERE(F{GROUP}x0=FILTER(A|B))": lambda row, today: row[GROUP] in ("A", "B"),
    f"WHERE(F{DAY}x0=FILTER(..{{today}}))": lambda row, today: row[DAY] <= today.isoformat(),
}


@dataclass
class Table:
    output: str
    endpoint: str
    """Empty if the connector reads it."""
    mapped: dict[int, str] | None
    """The names that the mapped fields had when the mapping was written. None if there is no mapping."""
    view: str
    keep_deleted: bool
    scan_hours: int = 0

    def write_mapping(self, folder):
        if self.mapped is None:
            return
        if self.endpoint:
            entries = [{"FieldName": name, "MappedName": name} for name in ("id", *self.mapped.values())]
        else:
            entries = [{"FieldNo": no, "FieldName": name, "MappedName": f"F{no}"} for no, name in self.mapped.items()]
        (folder / f"{self.output}.json").write_text(json.dumps({"Samples": entries}))

    @property
    def settings(self):
        source = {"endpoint": self.endpoint} if self.endpoint else {"table": TABLE}
        return TableSettings(
            **source,
            output=self.output,
            mapping="" if self.mapped is None else f"{self.output}.json",
            view=self.view,
            keep_deleted=self.keep_deleted,
            scan_every=f"{self.scan_hours}h" if self.scan_hours else "",
        )

    def column(self, no):
        """Of a field that the table always has."""
        return f"F{no}x0" if self.endpoint or self.mapped is None else f"F{no}"

    @property
    def id_column(self):
        return "id" if self.endpoint else "SystemId"

    @property
    def version_column(self):
        """Only BC can compute an ETag, so for an endpoint the revision stands in."""
        return self.column(REVISION) if self.endpoint else "SystemRowVersion"

    def identity(self, row):
        """To an endpoint, a row that is renamed may be another row."""
        return (str(row["id"]), row[self.column(KEY)]) if self.endpoint else str(row["SystemId"])

    def columns(self, snapshot, existing):
        """The column of each field that is to be copied, by the field's number."""
        if self.endpoint:
            wanted = (self.mapped or snapshot.fields).values()
            return {no: name for no, name in snapshot.fields.items() if name in wanted}
        if self.mapped is not None:
            return {no: f"F{no}" for no in self.mapped if no in snapshot.fields}
        columns = {}
        for no, name in snapshot.fields.items():
            # A field that has replaced another under its number may have taken over that one's column.
            earlier = [column for column in existing if column.startswith(f"F{no}x")]
            columns[no] = earlier[-1] if earlier and name not in earlier else name
        return columns

    def expected_rows(self, snapshot, company, existing):
        columns = self.columns(snapshot, existing) | {ID: self.id_column}
        if not self.endpoint:
            columns[VERSION] = self.version_column
        selects, today = VIEWS[self.view], snapshot.at.astimezone().date()
        rows = (
            {name: row[no] for no, name in columns.items()} for row in snapshot.rows[company] if selects(row, today)
        )
        return {self.identity(row): row for row in rows}

    def stored_rows(self, database):
        """Every company's, with the values as text. None if the table does not exist."""
        if self.output not in database.tables():
            return None
        rows = database.records(f'SELECT * FROM "{self.output}"')
        return [{name: None if value is None else str(value) for name, value in row.items()} for row in rows]


def is_flagged_as_deleted(row):
    return row.get("_deleted_at") is not None
