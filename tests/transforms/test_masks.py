"""Masked fields are hashed or blanked on their way, and in everything that was stored before."""

import hmac
import re
from functools import partial
from pathlib import Path

import pytest

from bcdesk.bc.connector.codec import RowCodec
from bcdesk.bundle.classic import classic_tables
from bcdesk.destinations.writing.masking import CopiedValues
from bcdesk.diagnostics.find import find
from bcdesk.diagnostics.trace import trace
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.model.layout import Column, Layout
from bcdesk.model.tables import Field, FieldType, Table
from bcdesk.project import ExportSettings, TableSettings, document
from bcdesk.secrets.mask_key import MaskKey
from bcdesk.secrets.project_secrets import mask_secret, secrets_in_use
from bcdesk.setup.mask_key import make_key_for_first_hash, settle_key
from bcdesk.setup.reports import add_reports
from bcdesk.transforms.masks import masks_for
from tests.support.databases import on
from tests.support.site import delete, insert, modify, problem

KEY = "a key that is long enough"
PLANTED = "Zq Plantedvej 7"
FIELDS = [1, 2, 3, 7, 9, 20, 54]
"""No., Name, Search Name, City, Phone No., Credit Limit and Last Date Modified."""
HASH = re.compile("#[0-9A-F]{6}-[0-9A-F]{32}")


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("BCDESK_MASK_SECRET", KEY)


def hashed(text, key=KEY):
    """Stored hashes must stay valid, so this spells out their format."""
    check = hmac.digest(key.encode(), b"bcdesk check", "sha256").hex()[:6]
    value = hmac.digest(key.encode(), b"value " + text.upper().encode(), "sha256").hex()[:32]
    return f"#{check}-{value}".upper()


def values(site, column, table="Customer", where="1 = 1"):
    return [value for (value,) in site.sql(f'SELECT "{column}" FROM "{table}" WHERE {where}')]


def files_with(site, text):
    files = [path for path in site.project.folder.parent.rglob("*") if path.is_file()]
    return [path.name for path in files if text.encode().lower() in path.read_bytes().lower()]


def states(site):
    return set(values(site, "state", "bcdesk_status"))


def test_equal_values_join_whatever_their_fields_and_blank_stays_blank(site):
    site.steps(insert(18, {1: "P1", 2: "Ann Ø", 3: "ANN Ø", 7: "Ann Ø", 20: "5"}))
    site.copy(
        site.customers(FIELDS, mask={"2": "hash", "search name": "hash", "7": "hash", "9": "hash", "20": "blank"})
    )

    site.sync()
    site.steps(modify(18, ["10000"], {2: PLANTED}))
    assert site.sync().row_counts.updated == 1

    query = """SELECT "Name", "City", "Phone_No" FROM "Customer" WHERE "No" = 'P1' AND "Name" = "Search_Name" """
    assert site.sql(query) == [(hashed("Ann Ø"), hashed("Ann Ø"), "")]
    assert hashed(PLANTED) in values(site, "Name")
    assert set(map(float, values(site, "Credit_Limit_LCY"))) == {0}
    assert str(site.verify()) == "equal"
    assert not files_with(site, PLANTED)


def test_a_new_mask_rewrites_all_that_was_stored(site):
    first, second = site.bc.companies[:2]
    site.change("source", companies=(first, second))
    planted = {2: PLANTED, 7: PLANTED, 9: PLANTED}
    site.steps(*(insert(18, {1: no} | planted) for no in ("GONE", "REUSED", "EDITED")))
    site.steps(insert(18, {1: "OTHER"} | planted, company=second))
    site.copy(site.customers(FIELDS, keep_deleted=True), site.table(18, "Former", [1, 2]))
    site.sync()
    site.steps(delete(18, ["GONE"]), delete(18, ["REUSED"]), insert(18, {1: "REUSED"}))
    site.copy(site.project.settings.tables[0])
    site.sync()
    site.sql("""UPDATE "Customer" SET "Name" = 'x' WHERE "No" = 'EDITED'""")
    site.run("verify", expect=None)
    assert any(name.endswith(".jsonl") for name in files_with(site, PLANTED))
    site.steps(delete(18, ["EDITED"]))

    site.change("source", companies=(first,))
    masks = {"2": "hash", "7": "hash", "9": "blank", "20": "blank", "54": "blank"}
    site.copy(site.customers([1, 2, 9, 20, 54], keep_deleted=True, mask=masks))
    site.sync()

    for table, no in (("Customer", "GONE"), ("Customer_view", "OTHER"), ("bcdesk_deleted_Customer", "REUSED")):
        rows = site.sql(f'SELECT "Name", "Phone_No", "Last_Date_Modified" FROM "{table}" WHERE "No" = ?', no)
        assert rows == [(hashed(PLANTED), "", None)]
    assert PLANTED not in values(site, "City") + values(site, "City", "bcdesk_deleted_Customer")
    assert values(site, "Name", "Former", """"No" = 'GONE'""") == [hashed(PLANTED)]
    assert not files_with(site, PLANTED)
    assert str(site.verify()) == "equal"


def test_history_is_rewritten_without_new_versions(site):
    site.steps(insert(18, {1: "P1", 7: PLANTED, 9: PLANTED}))
    site.copy(site.customers(FIELDS, history=True))
    site.sync()
    site.steps(modify(18, ["P1"], {7: "Elsewhere"}))
    site.sync()
    periods = sorted(values(site, "_valid_from", "Customer_history"))

    site.copy(site.customers(FIELDS, history=True, mask={"7": "hash", "9": "blank", "20": "blank", "54": "blank"}))
    site.sync()

    assert sorted(values(site, "_valid_from", "Customer_history")) == periods
    assert set(values(site, "City", "Customer_history", """"No" = 'P1'""")) == {hashed(PLANTED), hashed("Elsewhere")}
    assert not files_with(site, PLANTED)


@on("sqlite")
def test_a_change_that_arrives_with_a_new_hash_is_a_version(site):
    site.steps(insert(18, {1: "P1", 2: "Ann", 7: "Here"}))
    site.copy(site.customers(FIELDS, history=True))
    site.sync()
    history = partial(values, site, table="Customer_history", where=""""No" = 'P1' ORDER BY "_valid_from" """)

    for mask, change in (({"7": "hash"}, "There"), ({"7": "hash", "2": "hash"}, "Elsewhere")):
        site.steps(modify(18, ["P1"], {7: change}))
        site.copy(site.customers(FIELDS, history=True, mask=mask))
        site.sync()

    assert history("City") == list(map(hashed, ("Here", "There", "Elsewhere")))
    assert history("Name") == [hashed("Ann")] * 3


@on("sqlite")
def test_a_new_key_makes_no_version(site, monkeypatch):
    site.steps(insert(18, {1: "P1", 2: "Ann"}))
    site.copy(site.customers(FIELDS, history=True, mask={"2": "hash"}))
    site.sync()

    monkeypatch.setenv("BCDESK_MASK_SECRET", KEY * 2)
    settle_key(site.project, accept_new=True)
    site.sync()

    assert values(site, "Name", "Customer_history", """"No" = 'P1'""") == [hashed("Ann", KEY * 2)]


@on("sqlite")
def test_a_mask_that_is_taken_off_before_a_company_is_loaded_makes_no_version(site):
    both = tuple(site.bc.companies[:2])
    for companies, mask in ((both, {}), (both[:1], {"2": "hash", "7": "blank"}), (both, {})):
        site.change("source", companies=companies)
        site.copy(site.customers(FIELDS, history=True, mask=mask))
        site.sync()

    assert sorted(values(site, "Name", "Customer_history")) == sorted(values(site, "Name"))


@on("sqlite")
def test_a_rewrite_that_was_stopped_is_unhealthy_and_is_repeated(site, monkeypatch):
    site.steps(insert(18, {1: "GONE", 2: PLANTED, 7: PLANTED}))
    site.copy(site.customers(keep_deleted=True))
    site.sync()
    site.steps(delete(18, ["GONE"]))
    site.sync()
    site.copy(site.customers(keep_deleted=True, mask={"2": "hash", "7": "blank"}))

    def fail(*_):
        raise BcdeskError("sql.failed", "The connection ended.")

    with monkeypatch.context() as patched:
        patched.setattr(CopiedValues, "blank", fail)
        assert problem(site.sync(expect=None)).code == "sql.failed"
    assert "ok" not in states(site)
    site.sync()

    assert values(site, "Name", where=""""No" = 'GONE'""") == [hashed(PLANTED)]
    assert states(site) == {"ok"}
    assert not files_with(site, PLANTED)


@on("sqlite")
def test_taking_a_mask_off_or_changing_it_brings_the_values_again(site):
    names = sorted(name for (name,) in site.bc.rows(18, [2]))
    for kind, expected in (("blank", [""] * len(names)), ("hash", sorted(map(hashed, names))), (None, names)):
        site.copy(site.customers(mask={"2": kind} if kind else {}))
        site.sync()
        assert sorted(values(site, "Name")) == expected


def test_another_key_stops_the_table_until_someone_chooses_it(site, monkeypatch, vault):
    site.steps(insert(18, {1: "GONE", 2: PLANTED}))
    site.copy(site.customers(keep_deleted=True, mask={"2": "hash"}))
    site.sync()
    site.steps(delete(18, ["GONE"]))
    site.sync()
    before = sorted(values(site, "Name"))

    monkeypatch.delenv("BCDESK_MASK_SECRET")
    assert problem(site.sync(expect=None)).code == "mask.key_lost"
    monkeypatch.setenv("BCDESK_MASK_SECRET", "another key")
    assert problem(site.load(expect=None, confirm=True)).code == "mask.key_changed"
    for refused in (lambda: settle_key(site.project), lambda: trace(site.project, "Customer", ["10000"])):
        with pytest.raises(BcdeskError, match="another key"):
            refused()
    assert sorted(values(site, "Name")) == before

    assert settle_key(site.project, accept_new=True) == "replaced"
    site.sync()

    expected = ["", *(hashed(name, "another key") for (name,) in site.bc.rows(18, [2]))]
    assert sorted(values(site, "Name")) == sorted(expected)


@on("sqlite")
def test_only_a_person_makes_the_key(site, monkeypatch, vault, cli):
    monkeypatch.delenv("BCDESK_MASK_SECRET")
    before = site.project.settings
    site.copy(site.customers(mask={"2": "hash"}))

    assert problem(site.sync(expect=None)).code == "mask.no_key"
    assert not make_key_for_first_hash(site.project.settings, site.project)
    assert make_key_for_first_hash(before, site.project)
    site.sync()

    assert all(map(HASH.fullmatch, values(site, "Name")))
    assert mask_secret(site.project.folder) in secrets_in_use(site.project)
    shown = cli("mask", "key", "--show", "--project", site.project.folder).output.strip()
    assert shown in vault.values()
    assert not files_with(site, shown)


@on("sqlite")
@pytest.mark.parametrize(
    ("table", "mask", "reason"),
    [
        (18, {"1": "blank"}, "primary key"),
        (18, {"SystemModifiedAt": "blank"}, "system field"),
        (18, {"20": "hash"}, "only Text and Code"),
        (18, {"Naem": "hash"}, "does not have"),
        (17, {"Amount": "blank"}, "reports need it"),
    ],
)
def test_a_mask_that_cannot_be_applied_stops_the_table(site, table, mask, reason):
    site.copy(TableSettings(table=table, output="T", mask=mask))
    site.configure("reports", enabled=table == 17)

    assert reason in site.sync(expect=None).problems[0].what
    assert site.value("SELECT count(*) FROM sqlite_master WHERE name = 'T'") == 0


@pytest.mark.parametrize("mask", ['"hash"', '{ 2 = "erase" }', '{ name = "hash", Name = "blank" }', '{ A.B = "hash" }'])
def test_a_malformed_mask_is_refused(mask):
    start = '[source]\nurl = "https://bc/BC"\nauth = "windows"\n[destination]\nconnect = "sqlite:///a"\n'
    with pytest.raises(InputError, match=r"mask in \[\[tables\]\] number 1"):
        document.parse(f"{start}[[tables]]\ntable = 18\nmask = {mask}", "bcdesk.toml")


@on("sqlite")
def test_masks_reach_other_entries_exports_and_endpoints(site):
    site.steps(insert(18, {1: "P1", 2: PLANTED, 7: "Exportville"}))
    endpoint = TableSettings(endpoint="api/v2.0/customers", output="Api", mask={"displayName": "hash"})
    site.copy(site.customers(mask={"2": "hash"}), site.table(18, "Second", [1, 2]), endpoint)
    mapping = site.project.settings.tables[0].mapping
    site.change(exports=(ExportSettings(name="C", table=18, mapping=mapping, to="c.csv", mask={"City": "blank"}),))

    site.sync()
    site.run("export")

    assert hashed(PLANTED) in set(values(site, "Name", "Second")) & set(values(site, "displayName", "Api"))
    assert f'"P1","{hashed(PLANTED)}",""' in site.project.path("c.csv").read_text("utf-8")
    assert not files_with(site, PLANTED)


@on("sqlite")
def test_repair_and_find_work_on_hashes(site):
    number = site.bc.rows(17, [6])[0][0]
    site.copy(site.entries([1, 4, 6], view="WHERE(Entry No.=FILTER(..20))", mask={"Document No.": "hash"}))
    site.sync()
    site.sql("""UPDATE "GL_Entry" SET "Document_No" = 'x' WHERE "Entry_No" = 1""")

    assert site.verify(repair=True, expect=None).different == 1

    site.steps(modify(17, [1], {6: "CHANGED"}))
    assert ("1",) in [match.key for match in find(site.project, number).matches]
    assert ("1",) in [match.key for match in find(site.project, hashed(number)).matches]


@on("sqlite")
def test_reconcile_forgets_masked_names_and_still_ties(site):
    site.project, _ = add_reports(site.project)
    site.steps(modify(18, ["10000"], {2: PLANTED}))
    site.sync()
    site.run("reconcile")
    assert "reconciliation.json" in files_with(site, PLANTED)

    tables = site.project.settings.tables
    site.copy(*(each.model_copy(update={"mask": {"2": "hash"}}) if each.table == 18 else each for each in tables))
    site.sync(tables=("18",))
    assert not files_with(site, PLANTED)

    site.run("reconcile")
    assert not files_with(site, PLANTED)


@on("sqlite")
def test_rows_that_an_adopted_table_keeps_are_masked(site):
    site.sql('CREATE TABLE "Customer" ("No" text PRIMARY KEY, "Name" text)')
    site.sql("""INSERT INTO "Customer" VALUES ('GONE', ?), ('10000', ?)""", PLANTED, PLANTED)
    site.copy(site.customers([1, 2], adopt=True, keep_deleted=True, mask={"2": "hash"}))

    site.sync(confirm=True)

    assert values(site, "Name", where=""""No" = 'GONE'""") == [hashed(PLANTED)]
    assert states(site) == {"ok"}
    assert not files_with(site, PLANTED)


@on("sqlite")
def test_a_new_column_and_a_flow_field_arrive_masked(site):
    masks = {"7": "hash", "59": "blank"}
    site.steps(modify(18, ["10000"], {7: PLANTED}))
    for fields in ([1, 2], [1, 2, 7, 59]):
        site.copy(site.customers(fields, mask=masks))
        site.sync()

    assert hashed(PLANTED) in values(site, "City")
    assert set(values(site, "Balance_LCY")) == {"0"}
    assert not files_with(site, PLANTED)


def test_an_error_does_not_quote_a_masked_value():
    born = Field(2, "Birth Date", FieldType.DATE)
    table = Table(1, "Employee", (1,), (Field(1, "No.", FieldType.CODE), born))
    masks = masks_for(table, [{"2": "blank"}], MaskKey(Path()))

    with pytest.raises(BcdeskError, match="holds a masked value") as raised:
        RowCodec(masks.on(Layout("T", table, (Column("Born", born),)))).decode_now(b'[["1970-13-01"]]')
    assert "1970" not in str(raised.value)


@on("sqlite")
def test_bccl_lines_are_masked_and_classic_scripts_are_refused(site, bccl, monkeypatch):
    site.steps(modify(18, ["10000"], {2: PLANTED}))
    site.copy(site.customers(mask={"2": "hash"}))
    monkeypatch.chdir(site.project.folder)

    bccl("-t getdata -s table=18 -o out.csv")

    assert hashed(PLANTED) in Path("out.csv").read_text("utf-8")
    site.configure("bundle", style="classic")
    with pytest.raises(InputError, match="Customer has a mask"):
        classic_tables(site.project, None, print)
