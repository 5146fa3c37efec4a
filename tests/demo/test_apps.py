import pytest

from bcdesk.demo.errors import StepError
from bcdesk.demo.storage.apps import BASE_APPLICATION, CONNECTOR

CODE = {"field": 1, "name": "Code", "type": "Code", "length": 20}
KIND = {"field": 2, "name": "Kind", "type": "Option", "members": [[0, "A"], [5, "B"]]}
SAMPLES = {"do": "add_table", "table": 80802, "name": "Samples", "key": [1], "fields": [CODE, KIND]}


def test_an_added_table_is_described_and_takes_rows_in_each_company(bc):
    bc.server.steps([SAMPLES, {"do": "insert", "table": 80802, "fields": {"1": "x", "2": "B"}}])
    [table] = bc.call("Fields", tables=[80802])["tables"]
    assert (table["name"], table["key"], table["fields"][1]["members"]) == ("Samples", [1], KIND["members"])
    assert bc.rows(80802, [1, 2]) == [["X", 5]]
    assert bc.rows(80802, [1, 2], bc.server.companies[1]) == []


def test_an_added_table_can_be_shared_by_the_companies(bc):
    bc.server.steps([SAMPLES | {"perCompany": False}, {"do": "insert", "table": 80802, "fields": {"1": "X"}}])
    assert bc.rows(80802, [1], bc.server.companies[1]) == [["X"]]


def test_the_rows_of_a_deleted_table_do_not_come_back_with_its_number(bc):
    bc.server.steps([{"do": "remove_table", "table": 18}, SAMPLES | {"table": 18}])
    assert bc.rows(18, [1]) == []


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"table": 18}, "already a table"),
        ({"name": "Customer"}, "already a table"),
        ({"key": []}, "length >= 1"),
        ({"key": [3]}, "no field 3"),
        ({"key": [1, 1]}, "twice"),
        ({"fields": [CODE, CODE]}, "already has a field"),
        ({"fields": [CODE | {"length": None}]}, "needs a .length"),
        ({"fields": [CODE, KIND | {"members": []}]}, "needs .members"),
        ({"fields": [{"field": 1, "name": "Picture", "type": "Blob"}]}, "cannot be part of the key"),
    ],
)
def test_a_table_that_could_not_exist_is_refused(bc, change, reason):
    with pytest.raises(StepError, match=reason):
        bc.server.steps([SAMPLES | change])


def test_info_shows_upgraded_apps_until_a_restore(bc):
    before = bc.call("Info")
    bc.server.steps(
        [
            {"do": "backup"},
            {"do": "install_app", "id": CONNECTOR, "version": "7.1.0.0"},
            {"do": "install_app", "id": BASE_APPLICATION.upper(), "version": "30.0.0.0"},
        ]
    )
    upgraded = bc.call("Info")
    assert (upgraded["connector"], upgraded["application"]) == ("7.1.0.0", "30.0.0.0")
    bc.server.steps([{"do": "restore"}])
    assert bc.call("Info")["connector"] == before["connector"]


def test_a_new_app_needs_a_name_and_a_publisher(bc):
    with pytest.raises(StepError, match="not installed yet"):
        bc.server.steps([{"do": "install_app", "id": "11111111-2222-3333-4444-555555555555", "version": "1.0.0.0"}])


def test_the_digest_of_the_apps_follows_every_version(bc):
    app = {"do": "install_app", "id": "11111111-2222-3333-4444-555555555555", "name": "Add-on", "publisher": "Partner"}
    digests = [bc.call("Info")["apps"]]
    for version in ("1.0.0.0", "1.0.0.1", "1.0.1.0", "1.0.0.0"):
        bc.server.steps([app | {"version": version}])
        digests.append(bc.call("Info")["apps"])
    assert len(set(digests)) == 4
    assert digests[1] == digests[4]


def test_the_job_queue_runs_in_one_company_until_that_is_gone(bc):
    first, second, _ = bc.server.companies
    bc.server.steps([{"do": "job_queue", "company": first}] * 2)
    with pytest.raises(StepError, match=f"The company {first} has the Job Queue entry"):
        bc.server.steps([{"do": "job_queue", "company": second}])
    bc.server.steps([{"do": "rename_company", "to": "Other"}, {"do": "job_queue", "company": second}])
