import pytest

pytestmark = pytest.mark.through_al

ID = 2000000000
OWNER = "11111111-1111-1111-1111-111111111111"
STRANGER = "22222222-2222-2222-2222-222222222222"
BEGIN, COMMIT, ROLLBACK = ({"do": verb, "transaction": "t"} for verb in ("begin", "commit", "rollback"))


def insert(no, **more):
    return {"do": "insert", "table": 18, "fields": {"1": no}, **more}


def test_an_open_transaction_is_invisible_and_holds_the_high_watermark(bc):
    watermark, logged = bc.call("Info")["bound"], bc.count(405)
    bc.steps(
        BEGIN, insert("LATE", transaction="t"), {"do": "delete", "table": 18, "key": ["10000"], "transaction": "t"}
    )
    assert (bc.row(18, ["LATE"], [1]), bc.row(18, ["10000"], [1]), bc.count(405)) == (None, ["10000"], logged)
    bc.steps(insert("EARLY"))
    assert bc.call("Info")["bound"] == watermark
    bc.steps(COMMIT)
    info = bc.call("Info")
    assert int(watermark) == int(bc.row(18, ["LATE"], [0])[0]) < int(bc.row(18, ["EARLY"], [0])[0])
    assert int(info["bound"]) == int(info["lastVersion"]) + 1
    assert bc.row(18, ["10000"], [1]) is None


def test_a_rollback_leaves_nothing_but_used_versions(bc):
    before, watermark = (bc.rows(18, [1, 0]), bc.count(405)), int(bc.call("Info")["bound"])
    bc.steps(BEGIN, insert("GONE", transaction="t"), ROLLBACK)
    assert (bc.rows(18, [1, 0]), bc.count(405)) == before
    assert int(bc.call("Info")["bound"]) > watermark


def test_a_transaction_sees_its_own_writes_and_can_swap_two_keys(bc):
    first, second = bc.row(18, ["10000"], [ID]), bc.row(18, ["20000"], [ID])
    moves = (("10000", "X"), ("20000", "10000"), ("X", "20000"))
    renames = [{"do": "rename", "table": 18, "key": [old], "to": [new], "transaction": "t"} for old, new in moves]
    bc.steps(BEGIN, *renames, COMMIT)
    assert bc.call("Lookup", table=18, fields=[1], by=[ID], values=[first, second])["rows"] == [["20000"], ["10000"]]


@pytest.mark.parametrize("step", [insert("C1"), {"do": "truncate", "table": 18}])
def test_what_a_transaction_has_written_is_locked(bc, step):
    bc.steps(BEGIN, insert("C1", transaction="t"))
    assert "locked by the transaction 't'" in bc.control("steps", [step]).json()["error"]["message"]


def test_a_restore_rewinds_rows_versions_and_markers(bc):
    kept = bc.call("Info", owner=OWNER)["marker"]
    bc.steps({"do": "backup"}, insert("A"))
    version, system_id = bc.row(18, ["A"], [0, ID])
    lost = bc.call("Info", owner=OWNER, markers=[kept])["marker"]
    for _ in range(2):
        bc.steps({"do": "restore"}, insert("B"))
        assert bc.row(18, ["A"], [1]) is None
        assert bc.row(18, ["B"], [0]) == [version]
        assert bc.row(18, ["B"], [ID]) != [system_id]
    assert "marker" not in bc.call("Info", bc.server.companies[1], markers=[kept])
    assert bc.refusal("Info", markers=[kept, lost]) == "marker_missing"


def test_a_backup_holds_no_open_transaction(bc):
    bc.steps(BEGIN, insert("A", transaction="t"), {"do": "backup", "name": "b"}, COMMIT, {"do": "restore", "name": "b"})
    info = bc.call("Info")
    assert bc.row(18, ["A"], [1]) is None
    assert int(info["bound"]) == int(info["lastVersion"]) + 1


def test_prune_takes_only_the_owners_old_markers_before_those_kept(bc):
    old, foreign = (bc.call("Info", owner=owner)["marker"] for owner in (OWNER, STRANGER))
    bc.steps({"do": "clock", "offset": 2})
    kept, newer = (bc.call("Info", owner=OWNER)["marker"] for _ in range(2))
    assert bc.call("Prune", owner=OWNER, keep=[kept])["pruned"] == 0
    bc.steps({"do": "clock", "offset": 8 * 86400})
    assert bc.call("Prune", owner=OWNER, keep=[newer, kept], markers=[old])["pruned"] == 1
    assert bc.post("Info", markers=[foreign, kept, newer]).status_code == 200
    assert bc.refusal("Prune", owner=OWNER, keep=[old]) == "marker_missing"
