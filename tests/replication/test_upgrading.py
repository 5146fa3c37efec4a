"""New versions of bcdesk, of its connector and of BC's apps."""

import json
from datetime import UTC, datetime
from importlib.resources import files

import pytest

from bcdesk.bc.connector.protocol import CONNECTOR_OLD, SHIPPED_CONNECTOR
from bcdesk.demo import connector as demo_connector
from bcdesk.demo.storage.apps import BASE_APPLICATION, CONNECTOR
from bcdesk.filters import resolve_view
from bcdesk.mapping import build_layout
from bcdesk.model.tables import SYSTEM_FIELDS, Company, Field, Table
from bcdesk.replication.job import fingerprint
from tests.support.site import problem

ADD_ON = {"do": "install_app", "id": "11111111-2222-3333-4444-555555555555", "name": "Add-on", "publisher": "Partner"}
FIELDS = (
    Field(1, "No.", "Code", length=20),
    Field(2, "Name", "Text", length=100),
    Field(3, "Amount", "Decimal"),
    Field(4, "Day", "Date"),
    Field(5, "Seen", "DateTime"),
    Field(6, "Wait", "Duration"),
    Field(7, "Position", "Option", members=((0, "1"), (1, "2"))),
    Field(8, "Open", "Boolean"),
)
# Each view with the fingerprint and the text that the first release stored in its bookmark.
STORED = [
    ("", "a4b9e14f4b27d813191ed18a7fbc7235", ""),
    (
        "WHERE(Name=CONST(Contoso (UK)),No.=FILTER((k*|1..5)&<>#3))",
        "9317c8a3ded0ace9bdaf36da8eb510b3",
        "WHERE(Field1=1((K*|1..5)&<>'#3'),Field2=1('Contoso (UK)'))",
    ),
    (
        "WHERE(Amount=FILTER(>1.5),Wait=FILTER(<>0),Open=CONST(Yes))",
        "f6c0e9e139d4d4bf41d74da3bc8eae14",
        "WHERE(Field3=1(>1.5),Field6=1(<>0),Field8=1(1))",
    ),
    (
        "WHERE(Day=FILTER(''|C2024-12-31|{today(-1Y)}..),Position=CONST('1'))",
        "89621e52b6468fb83849441a45fb7ac5",
        "WHERE(Field4=1(''|C2024-12-31|2025-01-15..),Field7=1(0))",
    ),
    (
        "WHERE(Seen=FILTER(2024-03-05))",
        "8c05578e7674eb21a6a0d595926d036d",
        "WHERE(Field5=1(>=2024-03-05T00:00:00Z&<2024-03-06T00:00:00Z))",
    ),
]


def stored(view):
    table = Table(18, "Customer", (1,), FIELDS + SYSTEM_FIELDS)
    resolved = resolve_view(view, table, datetime(2026, 1, 15, 11, tzinfo=UTC), UTC)
    company = Company("5d0c1e7a-93b4-4c2f-8a61-0de30000b0b5", "CRONUS", "CRONUS")
    return fingerprint("Production", company, build_layout(table, "Customer")[0], resolved), resolved.text


@pytest.mark.parametrize(("view", "digest", "text"), STORED)
def test_a_stored_bookmark_still_fits_its_view(view, digest, text):
    assert stored(view) == (digest, text)


def test_a_stored_bookmark_is_void_if_an_ordinal_in_its_view_is_another_options_name():
    """The first release sent 1 for the option called 2, so it may have copied the rows of the option called 1."""
    digest, text = stored("WHERE(Position=CONST('2'))")
    assert text == "WHERE(Field7=1(1))"
    assert digest != "fa410d59b8895a5c6f8cd4702f15c1ab"


def test_the_oldest_connector_accepted_is_the_one_that_ships():
    version = json.loads((files("bcdesk_resources") / "al" / "app.json").read_bytes())["version"]
    assert tuple(map(int, version.split(".")[:2])) == SHIPPED_CONNECTOR


@pytest.mark.parametrize(("version", "is_accepted"), [("1.0.9.9", False), ("1.1.0.0", True), ("1.10.0.0", True)])
def test_an_older_connector_is_refused_before_anything_is_written(site, version, is_accepted):
    site.copy(site.table(18, "Customer"))
    site.steps({"do": "install_app", "id": CONNECTOR, "version": version})
    state = site.sync(expect=0 if is_accepted else 1)
    assert ("Customer" in site.database.tables()) == is_accepted
    if not is_accepted:
        assert problem(state).code == CONNECTOR_OLD
        assert "`bcdesk connector install`" in problem(state).next_step


def test_rows_from_a_connector_that_ignores_filters_are_never_stored(site, monkeypatch):
    """As when a restore brings back the old connector in the middle of a run."""
    site.copy(site.customers(view="WHERE(No.=FILTER(10000))"))
    site.sync()
    answer = demo_connector.answer

    def as_version_one(operation, call):
        if operation != "Rows":
            return answer(operation, call)
        call.request.pop("filters", None)
        return {name: value for name, value in answer(operation, call).items() if name != "connector"}

    monkeypatch.setattr(demo_connector, "answer", as_version_one)
    assert problem(site.load(expect=1)).code == CONNECTOR_OLD
    assert site.value('SELECT COUNT(*) FROM "Customer"') == 1


def test_a_verify_is_advised_once_when_any_app_changes(site):
    site.copy(site.customers())
    assert not site.sync().warnings
    for step, words in [
        (ADD_ON | {"version": "1.0.0.0"}, "An app was installed"),
        (ADD_ON | {"version": "1.0.0.1"}, "An app was installed"),
        ({"do": "install_app", "id": BASE_APPLICATION, "version": "30.0.0.0"}, "updated from 29.0.0.0 to 30.0.0.0"),
    ]:
        site.steps(step)
        [warning] = site.sync().warnings
        assert words in warning
        assert "`bcdesk verify`" in warning
        assert not site.sync().warnings


def test_a_database_without_a_digest_of_the_apps_just_gains_one(site):
    site.copy(site.customers(view="WHERE(Blocked=CONST(0))"))
    site.sync()
    site.sql("DELETE FROM bcdesk_settings WHERE name = 'apps'")
    assert not site.sync().warnings
    assert not site.requests("Rows")
    assert site.value("SELECT COUNT(*) FROM bcdesk_settings WHERE name = 'apps'") == 1
