"""Cases that the random histories found."""

import pytest

from bcdesk.project import TableSettings
from tests.support.site import delete, modify

_ENDPOINT = "api/a/b/v1.0/units"


@pytest.mark.parametrize("change", ["deleted", "changed"])
def test_a_row_that_was_put_back_both_in_sql_and_in_bc_has_its_current_version(site, change):
    fields = {"code": 1, "name": 2, "id": 2000000000, "SystemModifiedAt": 2000000003}
    site.steps({"do": "publish", "endpoint": _ENDPOINT, "table": 204, "fields": fields}, {"do": "backup"})
    site.copy(TableSettings(endpoint=_ENDPOINT, output="T", history=True))
    site.sync()
    rows, key = site.database.records('SELECT * FROM "T"'), site.bc.rows(204, [1])[0]
    site.steps(delete(204, key) if change == "deleted" else modify(204, key, {2: "Changed"}))
    site.sync()
    site.steps({"do": "restore"})
    (old,) = (row for row in rows if [row["code"]] == key)
    site.sql('DELETE FROM "T" WHERE "code" = ?', *key)
    names, marks = ", ".join(f'"{name}"' for name in old), ", ".join("?" * len(old))
    site.sql(f'INSERT INTO "T" ({names}) VALUES ({marks})', *old.values())

    site.sync()

    query = 'SELECT "code", "name", "_etag" FROM {} ORDER BY "code"'
    assert site.sql(query.format('"T_history" WHERE "_valid_to" IS NULL')) == site.sql(query.format('"T"'))
    assert site.value('SELECT count(*) FROM "T_history"') == len(rows) + (1 if change == "deleted" else 2)
