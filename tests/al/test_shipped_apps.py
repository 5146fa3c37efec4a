"""Every app that bcdesk writes compiles without a warning, and offers what the clients call."""

import re
from pathlib import Path

import pytest

from bcdesk.al_apps.apps import CONNECTOR, SERVICE_TASKS, WRITER
from bcdesk.al_apps.read_only import plan_read_only
from bcdesk.al_apps.version_keys import plan_version_keys, resolve_key_tables
from bcdesk.bc.connector import protocol, service_tasks
from bcdesk.bc.writing import protocol as write_protocol
from bcdesk.demo.tables.catalog import catalog
from tests.al.compiler.program import compile_app
from tests.al.compiler.properties import grants_of
from tests.al.compiler.syntax import CompileError
from tests.al.server import shipped

each_app = pytest.mark.parametrize("app", [CONNECTOR, SERVICE_TASKS, WRITER], ids=lambda app: app.name)


def compiled(folder):
    paths = [folder / "app.json", *folder.glob("src/*")]
    return compile_app({path.relative_to(folder).as_posix(): path.read_text(encoding="utf-8") for path in paths})


def offered(codeunit):
    return {each.name for each in codeunit.procedures if each.access != "local"}


@each_app
@pytest.mark.parametrize("id_base", [None, 50_000])
def test_it_compiles_without_a_warning(app, id_base):
    assert compile_app(app.sources(id_base)).warnings == []


def test_the_version_keys_compile_with_a_key_and_emptied(tmp_path):
    for tables in (["17", "32"], ["17"]):
        plan_version_keys(tmp_path, CONNECTOR.ids(None), resolve_key_tables(tables, dict), None, force=False)[1].write()
        program = compiled(tmp_path)
        assert (len(program.objects), program.warnings) == (2, [])


def test_the_read_only_set_compiles(tmp_path, project):
    names = {number: table.name for number, table in catalog().items()}
    standard = tuple(each for each in project.settings.tables if each.table < 50_000)
    project = project.save(project.settings.model_copy(update={"tables": standard}))
    plan_read_only(tmp_path / "app", project, names, [], None, force=False)[1].write()
    assert compiled(tmp_path / "app").warnings == []


def test_the_web_services_are_the_ones_that_the_clients_call():
    documented = (Path(__file__).parents[2] / "docs" / "reference" / "protocol.md").read_text(encoding="utf-8")
    operations = offered(shipped(CONNECTOR).services[protocol.SERVICE])
    assert operations == set(protocol.Operation) == set(re.findall(r"^### (\w+)", documented, re.MULTILINE))
    service, _, operation = service_tasks.ACTION.partition("_")
    assert offered(shipped(SERVICE_TASKS).services[service]) == {operation}
    assert offered(shipped(WRITER).services[write_protocol.SERVICE]) == set(write_protocol.Operation)


def test_the_writer_gives_its_caller_no_right_to_business_data():
    program = shipped(WRITER)
    grants = grants_of(program.symbols, program.symbols.find("permissionset", WRITER.permission_set))
    assert {name for kind, name, _ in grants if kind == "tabledata"} == {
        "bcdesk batch result",
        "field",
        "table metadata",
    }
    code = [text for name, text in WRITER.sources().items() if "PermissionSet" not in name]
    assert not any(re.search(r"(?im)^\s*\[?(Inherent)?Permissions\b", text) for text in code)


@pytest.mark.parametrize(("right", "wrong"), [("CodeUnit", "Codeunit"), ("77400", "77409")])
def test_a_web_service_that_bc_would_not_publish_is_refused(right, wrong):
    sources = CONNECTOR.sources()
    sources["src/WebServices.xml"] = sources["src/WebServices.xml"].replace(right, wrong)
    with pytest.raises(CompileError, match="AL1025"):
        compile_app(sources)


@each_app
def test_it_needs_only_business_central_22_and_lets_its_callers_sign_in(app):
    program = shipped(app)
    needs = [program.manifest[key] for key in ("id", "application", "runtime", "target", "dependencies")]
    assert needs == [app.id, "22.0.0.0", "11.0", "Cloud", []]
    assert {each.properties["includedpermissionsets"] for each in program.objects if each.kind == "permissionset"} == {
        "LOGIN"
    }
    assert not any(each.table.definition.per_company for each in program.objects if each.kind == "table")


def test_the_apps_can_be_installed_side_by_side():
    objects = [*shipped(CONNECTOR).objects, *shipped(SERVICE_TASKS).objects, *shipped(WRITER).objects]
    assert len({(each.kind, each.name.lower()) for each in objects}) == len(objects)
    assert len({(each.kind, each.id) for each in objects}) == len(objects)


def test_people_may_open_every_page_of_the_service_tasks():
    program = shipped(SERVICE_TASKS)
    grants = grants_of(program.symbols, program.symbols.find("permissionset", "bcdesk Tasks"))
    for page in (each for each in program.objects if each.kind == "page"):
        assert {("page", page.name.lower(), "X"), ("tabledata", page.table.name.lower(), "R")} <= grants
