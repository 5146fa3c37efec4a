"""What a parser can tell about the AL, in the absence of a compiler."""

import json
import os
import re
import subprocess
import tomllib
from pathlib import Path

import pytest

from bcdesk.connector.apps import CONNECTOR, SERVICE_TASKS
from bcdesk.connector.export import export
from bcdesk.connector.key_tables import name_tables

HERE = Path(__file__).parent
CHECKED = tomllib.loads((HERE / "checked_methods.toml").read_text(encoding="utf-8"))
RESERVED = re.compile(
    "and|array|asserterror|begin|break|case|div|do|downto|else|end|event|exit|false|for|foreach|function|if|in|"
    "indataset|internal|local|mod|not|of|or|procedure|program|protected|repeat|runonclient|securityfiltering|"
    "suppressdispose|temporary|then|this|to|trigger|true|until|var|while|with|withevents|xor|"
    "code|codeunit|database|date|enum|field|key|label|list|option|page|query|record|report|table|text|time|version",
    re.IGNORECASE,
)


@pytest.fixture(scope="module")
def parse():
    python = os.environ.get("BCDESK_AL_PYTHON")
    if not python:
        pytest.skip("BCDESK_AL_PYTHON must name a Python 3.12 or later that has tree-sitter and tree-sitter-al")

    def run(paths):
        done = subprocess.run([python, HERE / "al_outline.py", *paths], stdout=subprocess.PIPE, check=True)
        return json.loads(done.stdout)

    return run


@pytest.fixture(scope="module")
def outlines(parse, tmp_path_factory):
    found = {}
    for app in (CONNECTOR, SERVICE_TASKS):
        folder = tmp_path_factory.mktemp("al")
        app.plan(folder, 50_000, force=False)[1].write()
        found[app] = parse(sorted(folder.glob("src/*.al")))
    return found


@pytest.fixture(params=[CONNECTOR, SERVICE_TASKS], ids=lambda app: app.resource)
def app(request):
    return request.param


@pytest.fixture
def objects(outlines, app):
    return outlines[app]


def named(objects, kind):
    return {each["name"]: each for each in objects if each["kind"] == kind}


def procedures(objects):
    return [(owner, procedure) for owner in objects for procedure in owner["procedures"]]


def is_ours(call, owner):
    own = {procedure["name"] for procedure in owner["procedures"]}
    return call["on"].startswith('Codeunit "bcdesk') or (not call["on"] and call["name"] in own)


def platform_uses(objects):
    """Pairs of a type or object, and a method or field of it, for all that the app does not define itself."""
    uses = set()
    for owner, procedure in procedures(objects):
        uses |= {(call["on"], call["name"]) for call in procedure["calls"] if not is_ours(call, owner)}
        uses |= {(kind, name) for kind, name in procedure["members"]}
    found = set()
    for kind, name in uses:
        family, _, subject = {"": "Global", "AsValue()": "JsonValue", "CurrPage": "Page"}.get(kind, kind).partition(" ")
        if family == "Codeunit" or (family == "Record" and name not in CHECKED["methods"]["Record"]):
            family = subject.strip('"')
        found.add((family, name.strip('"')))
    return found


def checked_uses(objects):
    own = {
        name.strip('"'): ["SystemId", *(field.strip('"') for field in table["fields"])]
        for name, table in named(objects, "table").items()
    }
    listed = CHECKED["methods"] | CHECKED["objects"] | own
    return {(family, name) for family, names in listed.items() for name in names}


def test_every_file_parses(app, objects):
    assert len(objects) == sum(name.endswith(".al") for name in app.sources())
    assert [fault for each in objects for fault in each["faults"]] == []


def test_the_version_keys_parse_and_hold_nothing_unchecked(parse, tmp_path):
    tables = name_tables(["17", "1999999999=Größe {1} // 'a'; */ \\"], dict)
    folder = export(tmp_path / "al", version_keys=tables).version_keys.directory
    extensions = parse(sorted(folder.glob("src/*.al")))
    assert [[each[key] for key in ("faults", "name", "properties", "procedures")] for each in extensions] == [
        [[], f'"bcdesk Version Key {table}"', [], []] for table in tables
    ]
    assert all(len(each["name"].strip('"')) <= 30 for each in extensions)


def test_the_parser_notices_broken_al(parse, tmp_path):
    broken = tmp_path / "Broken.al"
    broken.write_text(CONNECTOR.sources()["src/Service.Codeunit.al"].replace(" then", "", 1))
    assert parse([broken])[0]["faults"]


def test_every_method_has_been_checked_and_every_field_exists(objects):
    assert platform_uses(objects) - checked_uses(objects) == set()


def test_every_property_and_trigger_has_been_checked(outlines):
    objects = [each for found in outlines.values() for each in found]
    assert {name for each in objects for name in each["properties"]} == set(CHECKED["properties"])
    assert {each["name"] for _, each in procedures(objects) if each["trigger"]} == set(CHECKED["triggers"])


def test_a_missing_field_is_noticed(parse, outlines, tmp_path):
    edited = tmp_path / "Runs.al"
    text = SERVICE_TASKS.sources()["src/Runs.Codeunit.al"]
    edited.write_text(text.replace('(Status, "Entry No.")', "(Status, Age)").replace("TaskLog.Level", "TaskLog.Rank"))
    missing = platform_uses(parse([edited])) - checked_uses(outlines[SERVICE_TASKS])
    assert missing == {("bcdesk Task Run", "Age"), ("bcdesk Task Log", "Rank")}


def test_pages_show_fields_of_their_tables_or_their_own_variables(outlines):
    tables = named(outlines[SERVICE_TASKS], "table")
    for page in named(outlines[SERVICE_TASKS], "page").values():
        offered = {*page["variables"], *(f"Rec.{field}" for field in tables[page["record"]]["fields"])}
        assert page["shown"]
        assert set(page["shown"]) <= offered, page["name"]


def test_keys_links_and_relations_name_fields_of_their_tables(outlines):
    tables, pages = (named(outlines[SERVICE_TASKS], kind) for kind in ("table", "page"))
    texts = [text for name, text in SERVICE_TASKS.sources().items() if name.endswith(".al")]
    for owner, text in zip(outlines[SERVICE_TASKS], texts, strict=True):
        lists = re.findall(r"(?:key\(\w+; |sorting\(|= field\(|if \((?=.+= const))(.+?)(?:\)| = const)", text)
        uses = [(owner["record"], field) for each in lists for field in each.split(", ")]
        uses += re.findall(r'("bcdesk [^"]+")\.("[^"]+")', text)
        uses += re.findall(r'("bcdesk [^"]+")\."[^"]+" where\((.+?) =', text)
        links = re.findall(r"RunObject = page (.+);\s+RunPageLink = (.+?) =", text)
        uses += [(pages[page]["record"], field) for page, field in links]
        assert [(table, field) for table, field in uses if field not in tables[table]["fields"]] == []


def test_values_belong_to_their_enums(outlines):
    objects = outlines[SERVICE_TASKS]
    tables, enums = named(objects, "table"), named(objects, "enum")
    uses = [use for _, each in procedures(objects) for use in each["values"] if "bcdesk" in use["of"][0]]
    assert uses
    for use in uses:
        kind, *field = use["of"]
        enum = tables[kind.removeprefix("Record ")]["fields"][field[0]] if field else kind
        assert use["value"] in enums[enum[enum.index('"') :]]["values"], use


def test_an_unchecked_method_is_noticed(parse, tmp_path):
    edited = tmp_path / "Reader.al"
    edited.write_text(CONNECTOR.sources()["src/Reader.Codeunit.al"].replace("RecRef.Count()", "RecRef.CountApprox()"))
    assert platform_uses(parse([edited])) - checked_uses([]) == {("RecordRef", "CountApprox")}


def test_checked_methods_exist_in_the_apps_runtime(app):
    groups = [*CHECKED["methods"].values(), CHECKED["triggers"], CHECKED["properties"]]
    versions = [version for group in groups for version in group.values()]
    assert max(versions) <= float(json.loads(app.sources()["app.json"])["runtime"])


def test_calls_within_the_app_match_a_procedure(objects):
    by_type = {f"Codeunit {name}": each for name, each in named(objects, "codeunit").items()}
    for owner, procedure in procedures(objects):
        for call in (call for call in procedure["calls"] if is_ours(call, owner)):
            target = by_type[call["on"]] if call["on"] else owner
            visible = [each for each in target["procedures"] if target is owner or not each["local"]]
            offered = {(each["name"], len(each["parameters"])) for each in visible}
            assert (call["name"], call["arguments"]) in offered, procedure["name"]


def test_variables_are_declared_and_used(objects):
    for owner, procedure in procedures(objects):
        given = {"Database", "NavApp"} | {"table": {"Rec"}, "page": {"Rec", "CurrPage"}}.get(owner["kind"], set())
        own = {*procedure["parameters"], *procedure["variables"]}
        # A trigger cannot choose its parameters.
        used = {*procedure["used"], *(procedure["parameters"] if procedure["trigger"] else ())}
        assert used - set(owner["variables"]) - given == own, procedure["name"]


def test_no_variable_has_a_reserved_name(objects):
    methods = {name.lower() for name in CHECKED["methods"]["Global"]}
    for owner, procedure in procedures(objects):
        taken = methods | {each["name"].lower() for each in owner["procedures"]}
        for name in [*owner["variables"], *procedure["parameters"], *procedure["variables"]]:
            assert not RESERVED.fullmatch(name)
            assert name.lower() not in taken


def test_only_markers_are_written_and_never_in_a_try_function(outlines):
    objects = outlines[CONNECTOR]
    writes = {"Insert", "Modify", "ModifyAll", "Delete", "DeleteAll", "Rename", "Commit"}
    calls = [(owner, procedure, call) for owner, procedure in procedures(objects) for call in procedure["calls"]]
    written = {(owner["name"], call["on"]) for owner, _, call in calls if call["name"] in writes}
    assert written == {('"bcdesk Markers"', 'Record "bcdesk Marker"')}

    # Nothing but the web service reaches the markers, and neither of the two has a try function.
    reaching = {owner["name"] for owner, _, call in calls if call["on"] == 'Codeunit "bcdesk Markers"'}
    trying = {owner["name"] for owner, procedure in procedures(objects) if procedure["try"]}
    assert reaching == {'"bcdesk Service"'}
    assert trying
    assert trying.isdisjoint({'"bcdesk Service"', '"bcdesk Markers"'})


def test_the_service_tasks_take_the_lock_before_they_touch_a_run(outlines):
    objects = outlines[SERVICE_TASKS]
    # These work for the poll, which holds the lock.
    helpers = {'"bcdesk Run Reports"', '"bcdesk Heartbeats"'}
    guarded = {f"Codeunit {name}" for name in (*helpers, '"bcdesk Runs"')}
    for owner, procedure in procedures(objects):
        steps = [call["name"] for call in procedure["calls"] if call["on"] in guarded or call["name"] == "Commit"]
        if owner["name"] not in helpers and procedure["name"] != "ReplyFor":
            assert re.fullmatch(r"(TakeLock (?:(?!Commit)\w+ )*(Commit )?)*", "".join(f"{each} " for each in steps))
        assert "Commit" not in steps or owner["name"] == '"bcdesk Queue Automations"'


@pytest.mark.parametrize(
    ("role", "entries"),
    [("Agent", ['"bcdesk Agent Service"']), ("Tasks", ['"bcdesk Queue Automations"'])],
)
def test_a_permission_set_allows_what_its_code_does(outlines, role, entries):
    objects = outlines[SERVICE_TASKS]
    text = SERVICE_TASKS.sources()[f"src/{role}.PermissionSet.al"]
    granted = {
        (kind, name, right) for kind, name, rights in re.findall(r'(\w+) (".+") = (\w+)', text) for right in rights
    }
    codeunits = named(objects, "codeunit")
    owners = [codeunits[name] for name in entries]
    if role == "Tasks":
        owners += [each for each in objects if each["kind"] in ("page", "table")]
    writes = {"Insert": "I", "Modify": "M", "Delete": "D", "DeleteAll": "D"}

    needed = {(owner["kind"], owner["name"], "X") for owner in owners}
    reached = procedures(owners)
    for owner, procedure in reached:
        for call in procedure["calls"]:
            if is_ours(call, owner):
                target = codeunits[call["on"].removeprefix("Codeunit ")] if call["on"] else owner
                needed.add(("codeunit", target["name"], "X"))
                reached += [
                    pair for pair in procedures([target]) if pair[1]["name"] == call["name"] and pair not in reached
                ]
            elif call["on"].startswith('Record "bcdesk'):
                needed.add(("tabledata", call["on"].removeprefix("Record "), writes.get(call["name"], "R")))
    assert needed - granted == set()
