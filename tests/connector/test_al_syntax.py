"""What a parser can tell about the AL, in the absence of a compiler."""

import json
import os
import re
import subprocess
import tomllib
from pathlib import Path

import pytest

from bcdesk.connector.export import export, sources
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
def objects(parse, tmp_path_factory):
    folder = export(tmp_path_factory.mktemp("al"), 50_000).directory
    return parse(sorted(folder.glob("src/*.al")))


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
        family, _, subject = {"": "Global", "AsValue()": "JsonValue"}.get(kind, kind).partition(" ")
        if family == "Codeunit" or (family == "Record" and name not in CHECKED["methods"]["Record"]):
            family = subject.strip('"')
        found.add((family, name.strip('"')))
    return found


def checked_uses():
    marker = re.findall(r'field\(\d+; "(.+?)"', sources()["src/Marker.Table.al"])
    listed = CHECKED["methods"] | CHECKED["objects"] | {"bcdesk Marker": marker}
    return {(family, name) for family, names in listed.items() for name in names}


def test_every_file_parses(objects):
    assert len(objects) == sum(name.endswith(".al") for name in sources())
    assert [fault for each in objects for fault in each["faults"]] == []


def test_the_version_keys_parse_and_hold_nothing_unchecked(parse, tmp_path):
    tables = name_tables(["17", "1999999999=Größe {1} // 'a'; */ \\"], dict)
    folder = export(tmp_path / "al", version_keys=tables).version_keys.directory
    extensions = parse(sorted(folder.glob("src/*.al")))
    assert extensions == [
        {"faults": [], "name": f'"bcdesk Version Key {table}"', "variables": {}, "properties": [], "procedures": []}
        for table in tables
    ]
    assert all(len(each["name"].strip('"')) <= 30 for each in extensions)


def test_the_parser_notices_broken_al(parse, tmp_path):
    broken = tmp_path / "Broken.al"
    broken.write_text(sources()["src/Service.Codeunit.al"].replace(" then", "", 1))
    assert parse([broken])[0]["faults"]


def test_every_method_and_property_has_been_checked(objects):
    assert platform_uses(objects) - checked_uses() == set()
    assert {name for each in objects for name in each["properties"]} == set(CHECKED["properties"])


def test_an_unchecked_method_is_noticed(parse, tmp_path):
    edited = tmp_path / "Reader.al"
    edited.write_text(sources()["src/Reader.Codeunit.al"].replace("RecRef.Count()", "RecRef.CountApprox()"))
    assert platform_uses(parse([edited])) - checked_uses() == {("RecordRef", "CountApprox")}


def test_checked_methods_exist_in_the_apps_runtime():
    versions = [
        version for group in [*CHECKED["methods"].values(), CHECKED["properties"]] for version in group.values()
    ]
    assert max(versions) <= float(json.loads(sources()["app.json"])["runtime"])


def test_calls_within_the_app_match_a_procedure(objects):
    by_type = {f"Codeunit {each['name']}": each for each in objects}
    for owner, procedure in procedures(objects):
        for call in (call for call in procedure["calls"] if is_ours(call, owner)):
            target = by_type[call["on"]] if call["on"] else owner
            visible = [each for each in target["procedures"] if target is owner or not each["local"]]
            offered = {(each["name"], len(each["parameters"])) for each in visible}
            assert (call["name"], call["arguments"]) in offered, procedure["name"]


def test_variables_are_declared_and_used(objects):
    # Two are built in, and the others are fields that a record's own SetRange names.
    given = {"Database", "NavApp", "TableNo", "TableType"}
    for owner, procedure in procedures(objects):
        own = {*procedure["parameters"], *procedure["variables"]}
        assert set(procedure["used"]) - set(owner["variables"]) - given == own, procedure["name"]


def test_no_variable_has_a_reserved_name(objects):
    methods = {name.lower() for name in CHECKED["methods"]["Global"]}
    for owner, procedure in procedures(objects):
        taken = methods | {each["name"].lower() for each in owner["procedures"]}
        for name in [*owner["variables"], *procedure["parameters"], *procedure["variables"]]:
            assert not RESERVED.fullmatch(name)
            assert name.lower() not in taken


def test_only_markers_are_written_and_never_in_a_try_function(objects):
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
