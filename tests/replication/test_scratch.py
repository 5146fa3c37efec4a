"""The lists and sums with which verify goes through a table."""

from contextlib import closing

import pytest

from bcdesk.model.layout import Column, Layout
from bcdesk.model.tables import Field, Table
from bcdesk.replication import scratch
from bcdesk.replication.comparison import ColumnSums
from bcdesk.replication.scratch import SEEN, DigestList


@pytest.mark.parametrize("hashing", [hash, len], ids=["apart", "colliding"])
def test_a_checklist_gives_each_digest_once_and_knows_what_never_came(monkeypatch, hashing):
    monkeypatch.setattr(scratch, "hash", hashing, raising=False)
    with closing(DigestList()) as checklist:
        checklist.add([(f"id{number}", b"%d" % number) for number in range(2500)])
        checklist.add([("id7", b"7")])

        assert checklist.finish_adding() == 2500
        assert checklist.mark_seen(["id7", "stranger", "id0"]) == {"id7": b"7", "id0": b"0"}
        assert checklist.mark_seen(["id0", "id1"]) == {"id0": SEEN, "id1": b"1"}
        found = checklist.mark_seen([*(f"id{number}" for number in range(3, 2499)), "id3"])
        assert (len(found), found["id3"]) == (2496, b"3")
        assert list(checklist.unseen()) == ["id2", "id2499"]


@pytest.mark.parametrize("typed", [None, "", "lots", "NaN", "sNaN", "-Infinity", "1e999999", b"\1"])
def test_sums_are_exact_and_leave_out_what_is_no_amount(typed):
    field = Field(1, "Amount", "Decimal")
    sums = ColumnSums(Layout("Entry", Table(17, "Entry", key=(1,), fields=(field,)), (Column("Amount", field),)))
    largest = "9" * 18 + "." + "9" * 20

    sums.add([(largest,), (typed,), ("-0.1",), ("0",)])
    sums.add([(largest,), ("-0.2",)])

    (total,) = sums.totals_against(sums)
    assert total.bc == ("1" + "9" * 18 + "." + "9" * 19 + "8", "-0.3")
