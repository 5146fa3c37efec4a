"""Each of Microsoft's checkers passes the project, and refuses it once a fault is planted. None evaluates DAX."""

import pytest

from tests.reporting.powerbi.checkers import model_faults, query_faults, report_faults, schema_faults

AWKWARD = 'Server=db\\BC;Database={a"b#(lf) ```\n\tmeasure x = 1 // Łódź};Trusted_Connection=yes'


@pytest.mark.parametrize(
    ("faults", "connect", "file", "right", "wrong"),
    [
        (report_faults, AWKWARD, "finance_revenue/visual.json", '"Category"', '"Axis"'),
        (schema_faults, AWKWARD, "finance_revenue/visual.json", '"queryRef"', '"unknown": 1, "queryRef"'),
        (model_faults, AWKWARD, "relationships.tmdl", "'Item'.'Item Key'", "'Item'.'Key'"),
        (query_faults, AWKWARD, "Sales.tmdl", "[Data],", "[Data]"),
        (query_faults, "sqlite:///a.db", "Sales.tmdl", '"en-US"', '"en-US'),
    ],
    ids=["report", "schemas", "model", "queries", "odbc"],
)
def test_a_checker_passes_the_project_and_finds_a_planted_fault(write, faults, connect, file, right, wrong):
    pbip = write(connect).path
    assert faults(pbip) == []

    path = next(pbip.parent.rglob(file))
    path.write_text(path.read_text("utf-8").replace(right, wrong), "utf-8")
    assert faults(pbip)
