"""The AL, the clients and the protocols in docs/ name the same things."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from bcdesk.bc import service_tasks
from bcdesk.bc.protocol import PARAMETER, SERVICE, VERSION, Operation
from bcdesk.connector.apps import CONNECTOR, SERVICE_TASKS
from bcdesk.connector.forms import TYPES

FILES = CONNECTOR.sources()
AL = "\n".join(text for name, text in FILES.items() if name.endswith(".al"))
PUBLISHED = FILES["src/Service.Codeunit.al"]
DOCS = Path(__file__).parents[2] / "docs"
PROTOCOL = (DOCS / "protocol.md").read_text(encoding="utf-8")
TASK_FILES = SERVICE_TASKS.sources()
POLL = TASK_FILES["src/AgentService.Codeunit.al"]
REPORTS = TASK_FILES["src/RunReports.Codeunit.al"]
AGENT_PROTOCOL = (DOCS / "agent-protocol.md").read_text(encoding="utf-8")

each_app = pytest.mark.parametrize("app", [CONNECTOR, SERVICE_TASKS], ids=lambda app: app.resource)


def first_column(heading, protocol=PROTOCOL):
    """The names in the first column of every table of the protocol that has this heading."""
    tables = re.findall(rf"^\| {re.escape(heading)} \|.*\n((?:\|.*\n)+)", protocol, re.MULTILINE)
    cells = [line.split("|")[1] for table in tables for line in table.splitlines()]
    return {name for cell in cells for name in re.findall(r"`(\w+)`", cell)}


def described(member):
    """The names in what the agents' protocol says of a member."""
    return set(re.findall(r"`(\w+)`", re.search(rf"^\| `{member}` \|(.+)", AGENT_PROTOCOL, re.MULTILINE)[1]))


def declared(app):
    return re.findall(r'^(\w+) \d+ (".+")', "\n".join(app.sources().values()), re.MULTILINE)


def members(texts):
    return {name for text in texts for name in re.findall(r'"(\w+)":', text)}


def test_the_public_procedures_are_the_clients_operations():
    found = re.findall(r"^ *(?:internal )?procedure (\w+)(.*)$", PUBLISHED, re.MULTILINE)
    assert sorted(found) == sorted((operation.value, f"({PARAMETER}: Text): Text") for operation in Operation)
    assert {name for name, _ in found} == set(re.findall(r"^### (\w+)", PROTOCOL, re.MULTILINE))


@pytest.mark.parametrize(
    ("files", "published", "name"),
    [(FILES, PUBLISHED, SERVICE), (TASK_FILES, POLL, service_tasks.ACTION.removesuffix("_Poll"))],
    ids=["al", "al_tasks"],
)
def test_the_codeunit_is_published_under_the_clients_name(files, published, name):
    (service,) = ElementTree.fromstring(files["src/WebServices.xml"]).iter("TenantWebService")
    assert {child.tag: child.text for child in service} == {
        "ObjectType": "CodeUnit",
        "ObjectID": re.search(r"^codeunit (\d+)", published, re.MULTILINE)[1],
        "ServiceName": name,
        "Published": "true",
    }


@pytest.mark.parametrize(
    ("published", "version"), [(PUBLISHED, VERSION), (POLL, service_tasks.VERSION)], ids=["al", "al_tasks"]
)
def test_it_speaks_the_clients_version(published, version):
    assert re.search(r"procedure SpokenProtocol\(\): Integer\s+begin\s+exit\((\d+)\)", published)[1] == str(version)


def test_it_reads_the_request_members_of_the_protocol():
    inline = re.findall(r'Request: `(.+?)`|`(\{"field".+?)`', PROTOCOL)
    documented = first_column("In every request") | first_column("Member") | members(map("".join, inline))
    assert set(re.findall(r"Parser\.(?:Need|Has|IntegerOr|TextOr)\(\w+, '(\w+)'", AL)) == documented


def test_it_writes_the_reply_members_of_the_protocol():
    examples = re.findall(r"```json\n(.*?)```|(?:Reply:|The reply,) `(.+?)`", PROTOCOL, re.DOTALL)
    documented = first_column("In every reply") | members(map("".join, examples))
    assert set(re.findall(r"\.Add\('(\w+)', ", AL)) == documented


def test_it_raises_the_error_codes_of_the_protocol():
    assert set(re.findall(r"Fail\('(\w+)'", AL)) == first_column("Code")


def test_it_names_and_writes_every_type_of_the_protocol():
    named = re.findall(r"FieldInfo\.Type::(\w+):\s+exit\('(\w+)'\)", AL)
    writer = FILES["src/Codec.Codeunit.al"].partition("procedure ParseValue")[0]
    assert all(member.lower() == name.lower() for member, name in named)
    assert (
        {name for _, name in named} == set(re.findall(r"FieldType::(\w+)", writer)) == first_column("`type`") == TYPES
    )


def test_the_bound_is_taken_before_the_cache_is_dropped_and_anything_is_read():
    start = PUBLISHED.partition("local procedure StartReply")[2]
    assert re.findall(r"(\w+)\(\);", start)[:2] == ["MinimumActiveRowVersion", "SelectLatestVersion"]
    steps = re.findall(r"begin\s+StartReply\(.+;\s+\w+\.\w+\(.+;\s+exit\(FinishReply\(", PUBLISHED)
    assert len(steps) == len(Operation)


@each_app
def test_the_permission_sets_cover_every_object(app):
    text = "\n".join(text for name, text in app.sources().items() if name.endswith(".PermissionSet.al"))
    objects = {(kind, name) for kind, name in declared(app) if kind not in ("enum", "permissionset")}
    assert set(re.findall(r'(\w+) (".+") = X', text)) == objects
    assert set(re.findall(r'tabledata ("bcdesk.+")', text)) == {name for kind, name in objects if kind == "table"}


@each_app
def test_the_app_needs_only_business_central_22(app):
    manifest = json.loads(app.sources()["app.json"])
    needs = [manifest[key] for key in ("id", "application", "runtime", "target", "dependencies")]
    assert needs == [app.id, "22.0.0.0", "11.0", "Cloud", []]


@each_app
def test_objects_name_only_objects_of_their_own_app(app):
    text = "\n".join(app.sources().values())
    kinds = {"record": "table", "tabledata": "table", "part": "page", "lookuppageid": "page"}
    kinds |= {"sourcetable": "table", "tablerelation": "table", "else": "table", "const": "table"}
    uses = re.findall(r"""(\w+)(?: |::| = |\(\w+; |\(''\)\) )("bcdesk [^"]+")""", text.replace('": "bcdesk', ""))
    named = {(kinds.get(word.lower(), word.lower()), name) for word, name in uses if not word.isdigit()}
    assert named - set(declared(app)) == set()


def test_the_apps_can_be_installed_side_by_side():
    objects = [*declared(CONNECTOR), *declared(SERVICE_TASKS)]
    assert len({(kind, name.lower()) for kind, name in objects}) == len(objects)
    assert all(len(name.strip('"')) <= (20 if kind == "permissionset" else 30) for kind, name in objects)


@each_app
def test_tables_are_shared_by_all_companies(app):
    assert all("DataPerCompany = false;" in text for name, text in app.sources().items() if name.endswith(".Table.al"))


def test_pages_can_be_found_and_explain_themselves():
    for text in (text for name, text in TASK_FILES.items() if name.endswith(".Page.al")):
        assert "ApplicationArea = All;" in text
        assert ("UsageCategory" in text) != ("ListPart" in text)
        assert len(re.findall(r"^ +(?:field|action)\(", text, re.MULTILINE)) == text.count("ToolTip = ")
        assert re.findall(r"actionref\(\w+; (\w+)", text) == re.findall(r" action\((\w+)", text)


def test_poll_is_the_only_operation_for_agents():
    assert re.findall(r"^ *procedure (.+)$", POLL, re.MULTILINE) == [f"Poll({PARAMETER}: Text): Text"]
    assert f"/{service_tasks.ACTION}?" in AGENT_PROTOCOL


def test_a_poll_reads_the_members_of_the_agents_protocol():
    read = {}
    for holder, name in re.findall(r"Parser\.(?:Need|Has)\((\w+), '(\w+)'", "\n".join(TASK_FILES.values())):
        read.setdefault(holder, set()).add(name)
    levels = set(re.findall(r"'(\w+)':", REPORTS.partition("procedure ToLevel")[2]))
    assert read.pop("Line") | levels == described("logs")
    assert read == {
        "Asked": first_column("In the request", AGENT_PROTOCOL),
        "Told": first_column("In a report", AGENT_PROTOCOL),
    }
    assert set(re.findall(r"'(\w+)':", REPORTS)) - levels == described("status")


def test_a_poll_writes_the_members_of_the_agents_protocol():
    assert re.findall(r"Reply\.Add\('(\w+)'", POLL) == re.findall(r"The reply has `(\w+)`", AGENT_PROTOCOL)
    assert set(re.findall(r"Entry\.Add\('(\w+)'", POLL)) == first_column("In a run", AGENT_PROTOCOL)
    assert set(re.findall(r"exit\('(\w+)'\)", POLL)) == described("action")
    assert set(re.findall(r"Fail\('(\w+)'", "\n".join(TASK_FILES.values()))) == {"protocol", "request"}


def test_a_poll_takes_the_steps_of_the_agents_protocol_in_order():
    steps = re.findall(r"(?:Runs|Heartbeats|RunReports)\.(\w+)", POLL.partition("local procedure")[0])
    assert steps == ["TakeLock", "Store", "ApplyAll", "ReleaseHeld", "RenewHeld", "HandleLapses", "ClaimQueued"]
