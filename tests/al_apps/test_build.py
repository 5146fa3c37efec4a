import json
import sys
from pathlib import Path

import pytest

from bcdesk.al_apps import symbols
from bcdesk.al_apps.apps import CONNECTOR, SERVICE_TASKS, WRITER, Version
from bcdesk.al_apps.build import build, find_compiler
from bcdesk.al_apps.export import export
from bcdesk.al_apps.package import read_package_file
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.project.address import Address

APP_FILE = "bcdesk_connector.app"
NAMES = ["Application", "Base Application", "Business Foundation", "System Application", "System"]


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "the app"


@pytest.fixture
def compiler(home, fake_compiler):
    return fake_compiler(home / "bin")


def test_it_exports_fetches_each_package_once_and_compiles(folder, compiler, symbols_project, symbols_server):
    result = build(folder, symbols_project)
    assert str(read_package_file(result.app)) == f"bcdesk connector {result.version}"
    assert compiler.seen["symbols"] == sorted(result.symbols) == [f"Microsoft_{name}_26.1.2.3.app" for name in NAMES]
    assert (folder / ".alpackages" / result.symbols[0]).read_bytes() == symbols_server.packages["System"]
    assert len(symbols_server.asked) == len(NAMES)
    first = {"publisher": "Microsoft", "appName": "System", "versionText": "22.0.0.0", "tenant": "north"}
    assert symbols_server.asked[0] == first


def test_the_compiler_never_sees_the_secret(folder, compiler, symbols_project):
    build(folder, symbols_project)
    assert "BCDESK_SOURCE_SECRET" not in compiler.seen["env"]
    assert [argument.split(":")[0] for argument in compiler.seen["arguments"]] == [
        "/project",
        "/packagecachepath",
        "/out",
    ]


def test_an_edited_project_is_compiled_as_it_is(folder, compiler, symbols_project):
    export(folder)
    edit_manifest(folder, publisher="Contoso")
    assert read_package_file(build(folder, symbols_project).app).publisher == "Contoso"


def edit_manifest(folder, **members):
    (folder / "app.json").write_text(json.dumps(json.loads((folder / "app.json").read_text()) | members))


@pytest.mark.parametrize("name", ["Contoso, Inc", "a;b"])
def test_a_folder_with_a_list_separator_in_its_name_is_built(tmp_path, compiler, symbols_project, name):
    assert build(tmp_path / name, symbols_project).app.is_file()


def test_each_build_has_a_higher_version_and_the_folder_stays_as_exported(folder, compiler, symbols_project):
    first, second = (Version.parse(build(folder, symbols_project).version) for _ in range(2))
    far_ahead = CONNECTOR.version._replace(build=999_000_000)
    third, fourth = (Version.parse(build(folder, None, used=used).version) for used in ([far_ahead], []))
    assert CONNECTOR.version < first < second < far_ahead < third < fourth
    assert fourth.source == CONNECTOR.version.source
    assert export(folder).written == []


def test_a_build_never_takes_the_numbers_of_a_later_release(folder, compiler, symbols_project):
    built = build(folder, symbols_project, used=[Version(9, 0, 0, 5)])
    assert Version.parse(built.version).source == CONNECTOR.version.source


def test_an_export_of_an_earlier_release_is_built_with_a_warning(folder, compiler, symbols_project):
    export(folder)
    edit_manifest(folder, version="1.0.0.0")
    (warning,) = build(folder, symbols_project).warnings
    assert "older bcdesk connector" in warning


@pytest.mark.parametrize("app", [CONNECTOR, SERVICE_TASKS, WRITER], ids=lambda app: app.folder)
@pytest.mark.parametrize(
    ("right", "wrong"),
    [(">CodeUnit<", ">Codeunit<"), (">60000<", ">60001<"), (">true<", ">false<"), (">bcdesk", ">other")],
)
def test_a_build_without_the_web_service_fails(folder, compiler, symbols_project, app, right, wrong):
    export(folder, 60_000, app=app)
    services = folder / "src" / "WebServices.xml"
    services.write_text(services.read_text().replace(right, wrong))
    with pytest.raises(BcdeskError, match=r"does not publish the codeunit.*WebServices\.xml"):
        build(folder, symbols_project)
    assert not (folder / app.file_name).exists()


def test_errors_name_the_exported_folder_and_a_missing_table_its_remedy(folder, home, fake_compiler, symbols_project):
    fake_compiler(home / "bin", status=1, says="{project}/a.al(1,1): error AL0185: Table 'Port' is missing")
    with pytest.raises(BcdeskError) as caught:
        build(folder, symbols_project)
    assert f"{folder}/a.al(1,1)" in caught.value.what
    assert '"dependencies"' in caught.value.next_step


def test_offline_needs_symbols_and_asks_no_server(folder, compiler, symbols_project, symbols_server):
    with pytest.raises(InputError, match="holds no symbols"):
        build(folder, None)
    symbols.fetch_symbols(symbols_project, folder)
    symbols_server.asked.clear()
    assert build(folder, None).app.is_file()
    assert symbols_server.asked == []


def test_without_a_compiler_nothing_is_fetched_or_written(folder, home, symbols_project, symbols_server):
    with pytest.raises(BcdeskError, match="No AL compiler"):
        build(folder, symbols_project)
    assert (symbols_server.asked, folder.exists()) == ([], False)


@pytest.mark.parametrize(
    "plan",
    [
        {"status": 1, "says": "src/Reader.Codeunit.al(3,5): error AL0118: The name 'X' does not exist."},
        {"status": 150, "says": "You must install .NET to run this application.", "writes": False},
        {"status": 0, "says": "Nothing to do.", "writes": False},
    ],
)
def test_a_failed_build_shows_why_and_keeps_the_earlier_app(folder, home, fake_compiler, symbols_project, plan):
    fake_compiler(home / "bin", **plan)
    export(folder)
    (folder / APP_FILE).write_bytes(b"earlier")
    with pytest.raises(BcdeskError) as caught:
        build(folder, symbols_project)
    assert plan["says"] in caught.value.what
    assert (folder / APP_FILE).read_bytes() == b"earlier"


def test_an_app_json_that_only_the_compiler_reads_gives_a_warning(folder, compiler, symbols_project):
    export(folder)
    (folder / "app.json").write_text("// Ours.\n" + (folder / "app.json").read_text())
    (warning,) = build(folder, symbols_project, compiler.path).warnings
    assert "is not valid JSON" in warning
    assert "no new version" in warning


def test_warnings_are_passed_on(folder, home, fake_compiler, symbols_project):
    fake_compiler(home / "bin", says="Compiling.\na.al(1,1): warning AL0432: Obsolete.")
    assert build(folder, symbols_project).warnings == ["a.al(1,1): warning AL0432: Obsolete."]


def test_a_compiler_that_cannot_start_is_named(folder, home, symbols_project):
    damaged = home / "alc.exe"
    damaged.write_bytes(b"\0")
    damaged.chmod(0o755)
    with pytest.raises(BcdeskError, match=r"alc\.exe could not be started"):
        build(folder, symbols_project, damaged)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [(b"", "does not have them"), (b"PK, but no more", "not a symbol package"), (b"<html>Proxy</html>", "web page")],
)
def test_a_wrong_answer_is_explained_and_not_stored(folder, symbols_project, symbols_server, answer, cause):
    symbols_server.packages["System"] = answer
    with pytest.raises(BcdeskError, match=rf"symbols of System.*{cause}.*--offline"):
        symbols.fetch_symbols(symbols_project, folder)
    assert not folder.exists()


def test_a_wrong_secret_is_reported_without_showing_it(folder, symbols_project, monkeypatch):
    monkeypatch.setenv("BCDESK_SOURCE_SECRET", "not-the-right-key")
    with pytest.raises(BcdeskError, match="refused the credentials") as caught:
        symbols.fetch_symbols(symbols_project, folder)
    assert "not-the-right-key" not in str(caught.value)


def test_a_package_cannot_name_a_file_outside_the_folder(folder, symbols_project, symbols_server):
    symbols_server.offer("System", version="/../../../1")
    symbols.fetch_symbols(symbols_project, folder)
    assert [path.parent.name for path in folder.parent.rglob("*.app")] == [".alpackages"] * len(NAMES)


def test_the_symbols_come_from_the_port_that_is_named(folder, project, symbols_project, symbols_server):
    # The url's own port belongs to the demo, which has no symbols.
    odata_port = project.settings.source.address.port
    source = symbols_project.settings.source.model_copy(update={"url": f"http://127.0.0.1:{odata_port}/BC"})
    moved = symbols_project.save(symbols_project.settings.model_copy(update={"source": source}))
    assert len(symbols.fetch_symbols(moved, folder, symbols_server.server_port)) == len(NAMES)


@pytest.mark.parametrize(("odata", "named", "used"), [(7048, None, 7049), (8048, None, 8048), (7048, 9000, 9000)])
def test_the_developer_port_is_named_or_follows_from_the_usual_one(odata, named, used):
    address = symbols.developer_address(Address.parse(f"https://bc.test:{odata}/BC"), named)
    assert address == Address.parse(f"https://bc.test:{used}/BC")


def compiler_command(explicit=None):
    program, *arguments = find_compiler(explicit)
    return Path(program), arguments


def extension_folder(home, version):
    return home / ".vscode" / "extensions" / f"ms-dynamics-smb.al-{version}" / "bin" / sys.platform


def test_without_a_compiler_the_error_says_how_to_get_one(home):
    with pytest.raises(BcdeskError, match=r"Visual Studio Code.*dotnet tool install.*--compiler"):
        find_compiler()


def test_each_place_gives_way_to_the_one_before_it(home, fake_compiler):
    tool = fake_compiler(home / ".dotnet" / "tools", "al")
    assert compiler_command() == (tool.path, ["compile"])
    in_editor = fake_compiler(extension_folder(home, "15.0.1"))
    assert compiler_command() == (in_editor.path, [])
    on_path = fake_compiler(home / "bin")
    assert compiler_command() == (on_path.path, [])
    assert compiler_command(tool.path) == (tool.path, ["compile"])


def test_the_newest_extension_with_a_compiler_is_taken(home, fake_compiler):
    fake_compiler(extension_folder(home, "9.5.1"))
    newest = fake_compiler(extension_folder(home, "15.2.7"))
    extension_folder(home, "16.0.0").mkdir(parents=True)
    assert compiler_command() == (newest.path, [])


def test_another_program_called_al_is_not_mistaken_for_it(home, fake_compiler):
    fake_compiler(home / "bin", "al")
    with pytest.raises(BcdeskError, match="No AL compiler"):
        find_compiler()


def test_a_wrong_path_does_not_fall_back_to_another_compiler(home, fake_compiler):
    fake_compiler(home / "bin")
    with pytest.raises(InputError, match="not a program"):
        find_compiler(home / "missing" / "alc")
