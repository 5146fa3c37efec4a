"""The same histories, read through OData: as an API, a page and a query, with and without a modified-at property."""

import json
from decimal import Decimal

from tests.histories.machine import History

_ID, _STAMP = 2000000000, 2000000003


class EndpointHistory(History):
    """A row is known by its key here, so one that is renamed is another row."""

    IS_CURRENT_AFTER_EACH_RUN = False
    READS = ("Entities", "EntityCount")
    WHEN_DISTURBED = "replication.incomplete"
    was_tampered_with = False

    def _choose_source(self, random):
        # With a limit of 3 rows, a table also grows and shrinks across it.
        self.site.limit(small_endpoint_rows=random.choice([0, 3, self.site.limits.small_endpoint_rows]))
        self.path = random.choice(["api/a/b/v1.0/things", "ODataV4/Things"])
        numbers = [*self.subject.fields, self.subject.optional_field, *self.subject.filter_fields]
        fields = {f"F{no}": no for no in numbers} | {"id": _ID}
        fields |= {"SystemModifiedAt": _STAMP} if random.random() < 0.8 else {}
        step = {"do": "publish", "endpoint": self.path, "table": self.subject.table, "fields": fields}
        self.bc.steps([step | {"query": random.random() < 0.3}, {"do": "backup"}])

    def _before_run(self, random):
        """A DBA deletes a row, copies the table aside, or puts the rows of that copy back."""
        tables = self.site.database.tables()
        if "T" not in tables or random.random() < 0.5:
            return
        self.was_tampered_with = True
        self._note_tampering()
        if random.random() < 0.4:
            self.site.sql('DELETE FROM "T" WHERE "F1" = (SELECT min("F1") FROM "T")')
        elif "Aside" not in tables:
            self.site.sql('CREATE TABLE "Aside" AS SELECT * FROM "T"')
        elif rows := self.site.database.records('SELECT * FROM "Aside"'):
            columns = ", ".join(f'"{name}"' for name in rows[0])
            self.site.sql('DELETE FROM "T"')
            self.site.sql(f'INSERT INTO "T" ({columns}) SELECT {columns} FROM "Aside"')

    def _mask_if_due(self):
        """To put back rows from before the mask would be an edit, which only a verify finds."""
        was_on = self.mask.is_on
        super()._mask_if_due()
        if self.mask.is_on and not was_on:
            self.site.sql('DROP TABLE IF EXISTS "Aside"')

    def _run(self, command, **options):
        state = super()._run(command, **options)
        if not self.was_tampered_with:
            assert not any("Something else" in warning for warning in state.warnings), "the checksum went astray"
        return state

    @property
    def copied_fields(self):
        """The filter's fields are FlowFields, so calculated values are copied too."""
        return [*self.fields, *self.subject.filter_fields]

    def _value(self, no, value):
        """A calculated amount is 1.0 in the demo and 1 in the copy."""
        return Decimal(value) if no in self.subject.filter_fields else str(self.mask.on(no, value))

    def _write_mapping(self):
        names = ["id", *(f"F{no}" for no in self.copied_fields)]
        entries = [{"FieldName": name, "MappedName": name} for name in names]
        self.site.project.path("map.json").write_text(json.dumps({"things": entries}))
        view = self.view.replace("=1(", "=FILTER(").replace("Field", "F").replace("Inventory", "F68")
        view = view.replace("FILTER(0|1)", "FILTER(' '|Payment)")
        self.site.configure(tables=(self._entry(endpoint=self.path, view=view),))

    def _in_bc(self):
        numbers = [_ID, *self.copied_fields]
        rows = (dict(zip(numbers, row, strict=True)) for row in self.bc.rows(self.subject.table, numbers))
        selects, options = (
            self.subject.views[self.view],
            {5: [" ", "Payment", "Invoice"]} if self.subject.table == 17 else {},
        )
        return {
            (row[_ID], str(row[1])): [
                self._value(no, options[no][row[no]] if no in options else row[no]) for no in self.copied_fields
            ]
            for row in rows
            if selects(row, self.today)
        }

    def _in_sql(self):
        rows = self._stored_rows()
        by_id = {
            (str(row["id"]), str(row["F1"])): [self._value(no, row.get(f"F{no}")) for no in self.copied_fields]
            for row in rows
        }
        assert len(by_id) == len(rows), "a record is in the copy twice"
        return by_id
