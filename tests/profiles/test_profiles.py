"""Profiles, through the commands."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from bcdesk.demo.server import DemoServer
from bcdesk.files import writing
from bcdesk.mapping import MappingFile
from bcdesk.model.errors import BcdeskError
from bcdesk.profiles.link import LINK_FILE, profile_status
from bcdesk.profiles.merging import overrides
from bcdesk.profiles.profile import Profile, ProfileSettings, shipped_profiles
from bcdesk.profiles.scope import CUSTOMERS_KEYS, CUSTOMERS_PARTS, SHARED
from bcdesk.project import Project, Settings
from bcdesk.reporting.needs import NEEDS
from bcdesk.setup.profiles import draft_from_profile, plan_update
from bcdesk.setup.progress import Answers, is_all_answers

NO, NAME, CITY, PHONE = (1, "No.", "No"), (2, "Name", "Name"), (7, "City", "City"), (9, "Phone No.", "Phone")
CUSTOMER = '[[tables]]\ntable = 18\noutput = "Customer"\nmapping = "mapping/c.json"\n'
VENDOR = '[[tables]]\ntable = 23\noutput = "Vendor"\n'
ITEM = '[[tables]]\ntable = 27\noutput = "Item"\n'


@pytest.fixture
def bc():
    with DemoServer(rows=20) as server:
        server.limits(rate=None)
        yield server


@pytest.fixture(autouse=True)
def _signed_in(monkeypatch):
    monkeypatch.setenv("BCDESK_SOURCE_SECRET", "demo")


def write_mapping(folder, *fields):
    entries = [dict(zip(("FieldNo", "FieldName", "MappedName"), field, strict=True)) for field in fields]
    writing.write_text(folder / "mapping/c.json", json.dumps({"Customer": entries}))


@pytest.fixture
def profile(tmp_path):
    def write(text, *fields):
        writing.write_text(tmp_path / "Standard/profile.toml", f'version = 1\nname = "Standard"\n{text}')
        write_mapping(tmp_path / "Standard", *(fields or (NO, NAME)))
        return tmp_path / "Standard"

    return write


@pytest.fixture
def run(cli):
    def succeeding(folder, *arguments):
        result = cli(*arguments, "--project", folder)
        assert result.exit_code == 0, result.output
        return result.output

    return succeeding


@pytest.fixture
def init(bc, run, tmp_path):
    def create(name, *options):
        run(tmp_path / name, "init", "--url", bc.url, "--user", "demo", "--company", bc.companies[0], *options)
        return tmp_path / name

    return create


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def columns(folder):
    project = Project.open(folder)
    return [entry.mapped_name for entry in project.mapping(project.settings.tables[0].mapping).entries]


def test_three_projects_take_a_change_and_one_keeps_its_override(database, init, run, tmp_path):
    shared, projects = tmp_path / "Standard", {}
    for name in ("one", "two", "three"):
        connect = "sqlite:///replica.db" if database.kind == "sqlite" else database.connect
        folder = projects[name] = init(name, "--connect", connect, *(("--profile", shared) if projects else ()))
        if database.kind != "sqlite":
            edit(folder / "bcdesk.toml", "[destination]\n", f'[destination]\nschema = "{name}"\n')
        if name == "one":
            (folder / "bcdesk.toml").write_text(f"{(folder / 'bcdesk.toml').read_text()}\n{CUSTOMER}")
            write_mapping(folder, NO, NAME)
            run(folder, "profile", "save", shared)
        run(folder, "sync")

    def copied(name, table):
        if database.kind != "sqlite":
            return database.sql(f'SELECT {table[1]} FROM {name}."{table[0]}" ORDER BY 1')
        with closing(sqlite3.connect(projects[name] / "replica.db")) as connection:
            return connection.execute(f"SELECT {table[1]} FROM {table[0]} ORDER BY 1").fetchall()

    numbers = [row[0] for row in copied("one", ("Customer", '"No"'))]
    wide, narrow = (f"WHERE(No.=FILTER(..{numbers[last]}))" for last in (2, 0))
    edit(projects["three"] / "bcdesk.toml", "table = 18\n", f'# Only their own.\ntable = 18\nview = "{narrow}"\n')
    edit(projects["one"] / "bcdesk.toml", CUSTOMER, f'{CUSTOMER}view = "{wide}"\n\n{VENDOR}')
    write_mapping(projects["one"], NO, NAME, CITY)
    assert "revision 2" in run(projects["one"], "profile", "save", shared)
    assert [profile_status(folder).state for folder in projects.values()] == ["current", "behind", "behind"]

    before = files(projects["two"])
    shown = run(projects["two"], "profile", "update", "--dry-run")
    assert files(projects["two"]) == before
    for cost in ('A new column, "City"', "outside the new filter are removed", "loads the whole table"):
        assert cost in shown
    updates = {name: json.loads(run(folder, "profile", "update", "--json")) for name, folder in projects.items()}
    assert [len(update["kept"]) for update in updates.values()] == [0, 0, 1]
    assert [len(update["changes"]) for update in updates.values()] == [0, 3, 2]
    assert "# Only their own." in (projects["three"] / "bcdesk.toml").read_text()
    assert narrow in run(projects["three"], "profile", "show")

    shared.rename(tmp_path / "out of reach")
    for name, folder in projects.items():
        run(folder, "sync")
        rows = copied(name, ("Customer", '"No", "City"'))
        assert [row[0] for row in rows] == numbers[: 1 if name == "three" else 3]
        assert all(row[1] for row in rows)
        assert copied(name, ("Vendor", '"No"'))
        assert profile_status(folder).state == "unknown"


def test_every_setting_is_either_shared_or_the_customers():
    assert {*SHARED, *CUSTOMERS_PARTS, "version"} == set(Settings.model_fields)
    assert set(SHARED) <= set(ProfileSettings.model_fields)
    for name, shared in SHARED.items():
        kind = Settings.model_fields[name].annotation
        keys = getattr(kind, "__args__", [kind])[0].model_fields
        assert sorted((*shared, *CUSTOMERS_KEYS.get(name, ()))) == sorted(keys), name


def test_saving_leaves_out_the_customer_and_says_so(bc, init, run, tmp_path):
    folder = init("Contoso", "--endpoint", f"{bc.url}/ODataV4/Company('{bc.companies[0]}')/Customer_Card")
    own = """
        [alerts]\nmail_to = "it@contoso.example"\nsmtp_host = "mail.contoso.example"
        [after]\ncommand = "refresh Contoso"\nsql = "EXEC refresh"
        [monitor]\nfleet = '\\\\office\\fleet'\n[purge]\nlog_days = 3\n[bundle]\naccount = 'CONTOSO\\bi'
        [[exports]]\nname = "Items"\ntable = 27\nto = "sftp://bi@contoso.example/items.csv"\nmask = { 3 = "blank" }
    """
    (folder / "bcdesk.toml").write_text((folder / "bcdesk.toml").read_text() + own)
    said = run(folder, "profile", "save", tmp_path / "Standard")

    text = (tmp_path / "Standard/profile.toml").read_text().lower()
    assert not [word for word in ("contoso", "cronus", "127.0.0.1", "replica") if word in text]
    for setting in ("[source]", "mail_to", "smtp_host", "command in [after]", "account", 'to in Export "Items"'):
        assert setting in said
    new = Project.open(init("Fabrikam", "--profile", tmp_path / "Standard")).settings
    assert (new.after.sql, new.monitor.fleet, new.purge.log_days) == ("EXEC refresh", r"\\office\fleet", 3)
    assert (new.exports[0].to, new.exports[0].mask) == ("out/items.csv", {"3": "blank"})
    assert not plan_update(Project.open(folder)).changes


def test_saving_leaves_out_a_recipient_and_a_key_and_warns_of_what_must_stay(init, run, tmp_path):
    folder = init("Contoso")
    own = """
        [alerts]\nmail_to = "anna@kunde.example"\nsmtp_host = "mail.kunde.example"
        [bundle]\ncontact = "anna@kunde.example"\n[after]\ncommand = "notify --key abc123"
        [[tables]]\ntable = 23\nview = "WHERE(Name=FILTER(<>Contoso))"
    """
    (folder / "bcdesk.toml").write_text((folder / "bcdesk.toml").read_text() + own)

    assert 'of profile.toml has "Contoso" in it' in run(folder, "profile", "save", tmp_path / "Standard")
    settings = Profile.read(tmp_path / "Standard").settings
    assert (settings.bundle.contact, settings.after.command) == ("", "")
    assert "Contoso" in settings.tables[0].view


def test_saving_does_not_undo_changes_that_the_project_has_not_taken(profile, init, cli):
    folder = init("a", "--profile", profile(CUSTOMER))
    before = files(shared := profile(CUSTOMER + VENDOR))
    assert "has not taken" in cli("profile", "save", shared, "--project", folder).output
    assert files(shared) == before


def test_masks_and_mappings_merge_by_field_and_a_removed_table_stays_out(profile, init, run):
    folder = init("a", "--profile", profile(f'{CUSTOMER}mask = {{ 2 = "hash", 5 = "blank" }}\n{VENDOR}{ITEM}'))
    edit(folder / "bcdesk.toml", 'table = 23\noutput = "Vendor"', 'table = 3\noutput = "Terms"')
    edit(folder / "bcdesk.toml", '"hash"', '"blank"')
    write_mapping(folder, NO, NAME, PHONE)
    after = '[after]\ncommand = "refresh --all"\n[[schedules]]\nname = "Hourly"\nevery = "1h"\n'
    profile(f'{after}{CUSTOMER}mask = {{ 2 = "hash", 7 = "hash" }}\n{VENDOR}history = true\n', NO, CITY)

    said = run(folder, "profile", "update")

    settings = Project.open(folder).settings
    assert [entry.table for entry in settings.tables] == [18, 3]
    assert settings.tables[0].mask == {"2": "blank", "7": "hash"}
    assert "[tables.mask]" not in (folder / "bcdesk.toml").read_text()
    assert columns(folder) == ["No", "Phone", "City"]
    assert [entry.name for entry in settings.schedules] == ["Hourly"]
    for cost in ("taken off", "rewritten", '"Name" is emptied', "refresh --all", "installed again", "stays out"):
        assert cost in said
    assert not plan_update(Project.open(folder)).is_needed


def test_a_mask_written_as_a_table_keeps_the_comments_around_it(profile, init, run):
    folder = init("a", "--profile", profile(f'{VENDOR}mask = {{ 2 = "hash", 9 = "blank" }}\n{ITEM}'))
    own = '[tables.mask]\n2 = "hash"  # Sole traders.\n9 = "blank"\n\n# For the stock report.'
    edit(folder / "bcdesk.toml", 'mask = {2 = "hash", 9 = "blank"}', own)
    profile(f'{VENDOR}history = true\nmask = {{ 2 = "hash", 7 = "hash" }}\n{ITEM}')
    run(folder, "profile", "update")

    project = Project.open(folder)
    assert (project.settings.tables[0].mask, project.settings.tables[0].history) == ({"2": "hash", "7": "hash"}, True)
    assert "# Sole traders." in project.text
    assert project.text.index('7 = "hash"') < project.text.index("# For the stock report.")


def test_a_linked_project_keeps_its_tables_names_and_a_file_outside_it(profile, init, run, tmp_path):
    folder = init("a", "--table", 18, "--table", 27)
    write_mapping(tmp_path, NO, PHONE)
    edit(folder / "bcdesk.toml", "table = 18", 'table = 18\noutput = "Kunde"\nmapping = "../mapping/c.json"')
    run(folder, "profile", "update", profile(CUSTOMER + VENDOR))

    assert [entry.output for entry in Project.open(folder).settings.tables] == ["Kunde", "", "Vendor"]
    assert columns(folder) == ["No", "Phone", "Name"]
    assert len(MappingFile.read(tmp_path / "mapping/c.json").entries) == 2


@pytest.mark.parametrize("is_signed_in", [True, False])
def test_what_bc_lacks_is_reported_and_taken_up_later(bc, profile, init, run, monkeypatch, is_signed_in):
    samples = '[[tables]]\ntable = 80802\n[[schedules]]\nname = "Samples"\nevery = "1h"\ntables = 80802\n'
    shared = profile(CUSTOMER + samples, NO, (50123, "Grade", "Grade"))
    with monkeypatch.context() as patch:
        if not is_signed_in:
            patch.delenv("BCDESK_SOURCE_SECRET")
        folder = init("a", "--profile", shared)
    for command in (["check"] if is_signed_in else ["sync"], ["sync"], ["profile", "update"]):
        said = run(folder, *command)
        assert "Table 80802 is left out" in said
        assert '"Grade" of Customer (table 18) is left out' in said
    assert profile_status(folder).state == "current"
    assert not overrides(Project.open(folder))
    run(folder, "profile", "save", shared)
    assert [entry.table for entry in Profile.read(shared).settings.tables] == [18, 80802]

    code = {"field": 1, "name": "Code", "type": "Code", "length": 20}
    bc.steps([{"do": "add_table", "table": 80802, "name": "Samples", "key": [1], "fields": [code]}])
    bc.steps([{"do": "add_field", "table": 18, **code, "field": 50123, "name": "Grade"}])
    run(folder, "profile", "update")

    assert columns(folder) == ["No", "Grade"]
    assert "Samples" in [entry.name for entry in Project.open(folder).settings.schedules]
    said = run(folder, "sync")
    assert "Samples" in said
    assert "left out" not in said


def test_a_field_that_bc_gains_is_masked_before_any_update(bc, profile, init, run, cli):
    folder = init("a", "--profile", profile(f'{VENDOR}mask = {{ 50123 = "blank" }}\n'))
    assert "The mask of field 50123" in run(folder, "sync")

    bc.steps([{"do": "add_field", "table": 23, "field": 50123, "name": "Passport", "type": "Text", "length": 20}])
    number = bc.rows(23, [1])[0][0]
    bc.steps([{"do": "modify", "table": 23, "key": [number], "fields": {"50123": "X123"}}])
    assert "X123" in str(bc.rows(23, [50123]))
    run(folder, "sync")
    with closing(sqlite3.connect(folder / "replica.db")) as connection:
        assert connection.execute("SELECT DISTINCT Passport FROM Vendor").fetchall() == [("",)]

    edit(folder / "bcdesk.toml", "50123", "50124")
    assert "does not have" in cli("sync", "--project", folder).output


def test_a_mask_by_a_name_that_bc_lacks_stops_only_its_table(bc, profile, init, run, cli):
    folder = init("a", "--profile", profile(f'{VENDOR}mask = {{ Passport = "blank" }}\n{ITEM}'))
    assert 'not copied while it masks "Passport"' in profile_status(folder).lacking[0]
    assert "does not have" in cli("sync", "--project", folder).output

    bc.steps([{"do": "add_field", "table": 23, "field": 50123, "name": "Passport", "type": "Text", "length": 20}])
    run(folder, "sync")
    bc.steps([{"do": "alter_field", "table": 23, "field": 50123, "name": "Passport No."}])
    bc.steps([{"do": "modify", "table": 23, "key": [bc.rows(23, [1])[0][0]], "fields": {"50123": "X123"}}])

    assert "Passport No." in run(folder, "profile", "update")
    result = cli("sync", "--project", folder)
    assert result.exit_code
    assert "does not have" in result.output
    with closing(sqlite3.connect(folder / "replica.db")) as connection:
        assert "X123" not in "".join(connection.iterdump())
        assert connection.execute("SELECT * FROM Item").fetchall()


def test_an_export_keeps_the_masks_of_a_table_whose_filter_does_not_fit(profile, init):
    export = '[[exports]]\nname = "Vendors"\ntable = 23\nto = "out/v.csv"\n'
    folder = init(
        "a", "--profile", profile(f'{VENDOR}view = "WHERE(Grade=CONST(A))"\nmask = {{ 2 = "blank" }}\n{export}')
    )

    settings = Project.open(folder).settings
    assert not settings.tables
    assert settings.exports[0].mask == {"2": "blank"}
    assert "does not fit" in profile_status(folder).lacking[0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "version = 2", "Upgrade bcdesk"),
        ("table = 18", "table = ", "not valid TOML"),
        ("output", "ouptut", "unknown key ouptut"),
        ("mapping/c.json", "mapping/gone.json", "does not exist"),
        ("mapping/c.json", "../a/mapping/c.json", "outside the folder"),
        ("mapping/c.json", "C:/c.json", "outside the folder"),
        ("[[tables]]", '[[exports]]\nname = "x"\ntable = 3\nto = "../x.csv"\n[[tables]]', "outside the folder"),
        ("[[tables]]", '[[exports]]\nname = "x"\ntable = 3\nto = "logs/x.csv"\n[[tables]]', "would overwrite"),
        ("[[tables]]", '[source]\nurl = "x"\n[[tables]]', "a profile cannot hold"),
        ("table = 18", 'table = 18\ncompanies = "A"', "a profile cannot hold"),
        ("", "", "does not exist"),
    ],
)
def test_a_bad_profile_changes_nothing(bc, profile, init, cli, tmp_path, old, new, message):
    folder = init("a", "--profile", shared := profile(CUSTOMER))
    before = files(folder)
    edit(shared / "profile.toml", old, new) if old else (shared / "profile.toml").unlink()

    for command in (["profile", "update"], ["init", tmp_path / "b", "--profile", shared, "--url", bc.url, "--user=u"]):
        result = cli(*command, "--project", folder)
        assert result.exit_code == 2
        assert message in result.output
    assert files(folder) == before
    assert not (tmp_path / "b").exists()


def test_an_update_that_cannot_write_one_file_writes_none(profile, init, monkeypatch):
    folder = init("a", "--profile", profile(CUSTOMER))
    profile(CUSTOMER + VENDOR, NO, CITY)
    before, replace = files(folder), Path.replace

    def refusing(path, target):
        if target.name == LINK_FILE:
            raise PermissionError(13, "Access is denied")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", refusing)
    with pytest.raises(BcdeskError, match="cannot be written"):
        plan_update(Project.open(folder)).apply()
    assert files(folder) == before


def test_a_shipped_profile_is_taken_by_name(init, run, tmp_path):
    assert [each.name for each in shipped_profiles()] == ["Finance", "Sales", "Purchasing", "Inventory"]
    draft = draft_from_profile("finance")
    assert set(NEEDS) <= {entry.table for entry in draft.tables}
    assert is_all_answers(draft)
    assert Answers.of(draft, tmp_path).draft() == draft

    folder = init("a", "--profile", "Finance")
    assert Project.open(folder).settings.reports.enabled
    assert profile_status(folder).state == "current"
    assert not plan_update(Project.open(folder)).is_needed


def test_a_profile_with_a_hash_makes_the_key_and_its_mask_of_a_missing_field_is_idle(profile, init, run, vault):
    shared = profile(CUSTOMER + 'mask = { "2" = "hash", "50123" = "blank" }\n')
    folder = init("one", "--connect", "sqlite:///replica.db", "--profile", shared)

    run(folder, "sync")

    with closing(sqlite3.connect(folder / "replica.db")) as connection:
        assert connection.execute("SELECT DISTINCT substr(Name, 1, 1), length(Name) FROM Customer").fetchall() == [
            ("#", 40)
        ]
