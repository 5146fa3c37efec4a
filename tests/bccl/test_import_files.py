"""A script's lines that write files become exports."""

import json

import pytest

from bcdesk.model.remote import RemoteFile
from bcdesk.project import Project
from bcdesk.secrets.export_secrets import export_secret

REMEMBER = "bccl -w https://bc.example/BC/WS/A/Codeunit/bccl -u bc --remember\n"
MAPPING = '{"Customer": [{"FieldNo": 1, "MappedName": "Number"}]}'


@pytest.fixture
def run_import(cli, tmp_path):
    def run(text, *options, into=".", expect=0):
        (tmp_path / "files.cmd").write_text(text)
        result = cli("import", tmp_path / "files.cmd", "--project", tmp_path / into, "--json", *options)
        assert result.exit_code == expect, result.output
        return json.loads(result.stdout)

    return run


def exports_in(folder):
    return [export.model_dump(exclude_defaults=True) for export in Project.open(folder).settings.exports]


def test_each_file_becomes_an_export_with_the_lines_options(run_import, tmp_path):
    (tmp_path / "map.json").write_text(MAPPING)
    window = "WHERE(Field4=1({today(-7)}..))"

    run_import(
        f'{REMEMBER}bccl -t getdata -s table=18 options=names -m map.json -l ";" -o out\\customers.csv\n'
        f'bccl -t getdata -s table=17 "view={window}" -f json -o D:\\Feeds\\entries.txt\n'
        "bccl -t getdata -s table=18 -x List -o customers.xlsx\n"
    )

    assert exports_in(tmp_path) == [
        {
            "name": "customers",
            "table": 18,
            "mapping": "mapping/customers.mapping.json",
            "to": "out/customers.csv",
            "separator": ";",
            "option_names": True,
        },
        {"name": "entries", "table": 17, "view": window, "to": "D:\\Feeds\\entries.txt", "format": "json"},
        {"name": "customers_2", "table": 18, "to": "customers.xlsx", "worksheet": "List"},
    ]
    assert (tmp_path / "mapping" / "customers.mapping.json").read_text() == MAPPING


def test_a_loop_over_companies_gives_each_its_file_beside_the_tables(run_import, tmp_path):
    run_import(
        f"{REMEMBER}bccl -t getdata -s table=23 -o Vendor --sqlconnect sqlite:///copy.db\n"
        'for %%c in (A "B & Co") do bccl -t getdata -s table=18 --company %%c -o "%%~c.csv"\n',
        into="project",
    )

    settings = Project.open(tmp_path / "project").settings
    assert [(table.output, table.companies) for table in settings.tables] == [("Vendor", ("A",))]
    assert [(export.to, export.companies) for export in settings.exports] == [
        (str(tmp_path / f"{name}.csv"), (name,)) for name in ("A", "B & Co")
    ]


def test_a_second_line_for_one_file_is_listed(run_import, tmp_path):
    lines = [f"bccl -t getdata -s table={number} -o a.csv\n" for number in (18, 18, 23)]

    report = run_import(REMEMBER + "".join(lines))

    assert [export["table"] for export in exports_in(tmp_path)] == [18]
    assert [each.split(":")[0] for each in report["not_understood"]] == ["files.cmd, line 4"]


def test_an_export_that_the_project_has_is_changed_only_when_confirmed(run_import, tmp_path):
    run_import(f"{REMEMBER}bccl -t getdata -s table=18 -o a.csv")
    run_import(f"{REMEMBER}bccl -t getdata -s table=18 -o a.csv")
    other = f"{REMEMBER}bccl -t getdata -s table=23 -o A.csv"

    assert "its table would change" in run_import(other, expect=1)["problem"]["what"]
    assert exports_in(tmp_path) == [{"name": "a", "table": 18, "to": "a.csv"}]
    run_import(other, "--confirm")
    assert exports_in(tmp_path) == [{"name": "a", "table": 23, "to": "A.csv"}]


def test_importing_a_script_again_changes_no_export_that_has_a_mapping(run_import, tmp_path):
    (tmp_path / "map.json").write_text(MAPPING)
    script = REMEMBER + "".join(f"bccl -t getdata -s table=18 -m map.json -o a.{kind}\n" for kind in ("csv", "xml"))
    run_import(script)
    first = exports_in(tmp_path)

    run_import(script)

    assert exports_in(tmp_path) == first


def test_a_tables_mapping_and_a_files_do_not_get_names_that_windows_takes_for_one(run_import, tmp_path):
    (tmp_path / "table.json").write_text(MAPPING)
    (tmp_path / "file.json").write_text(MAPPING.replace("Number", "Code"))

    run_import(
        f"{REMEMBER}bccl -t getdata -s table=18 -m table.json -o Customer --sqlconnect sqlite:///copy.db\n"
        "bccl -t getdata -s table=18 -m file.json -o customer.csv\n"
    )

    project = Project.open(tmp_path)
    paths = [entry.mapping for entry in (*project.settings.tables, *project.settings.exports)]
    assert len(set(map(str.casefold, paths))) == 2
    assert [project.mapping(path).entries[0].mapped_name for path in paths] == ["Number", "Code"]


def test_a_file_in_a_place_of_the_projects_own_is_listed_and_the_rest_is_imported(run_import, tmp_path):
    lines = [f"bccl -t getdata -s table=18 -o {path}\n" for path in ("logs\\a.csv", "%~dp0out\\b.csv")]

    report = run_import(REMEMBER + "".join(lines))

    assert [export["to"] for export in exports_in(tmp_path)] == ["out/b.csv"]
    assert ["logs/a.csv" in each for each in report["not_understood"]] == [True]


def test_an_uploads_password_goes_to_the_keyring_and_nowhere_else(run_import, tmp_path, vault):
    address = "sftp://reports@files.example/in/customers.csv"

    report = run_import(f"{REMEMBER}bccl -t getdata -s table=18 -o {address.replace('@', ':hunter@')}")

    assert [export["to"] for export in exports_in(tmp_path)] == [address]
    assert export_secret(RemoteFile.parse(address)).find() == "hunter"
    assert "hunter" not in json.dumps(report) + (tmp_path / "bcdesk.toml").read_text()
    assert any("A secret is written in the script" in finding for finding in report["unsafe"])
    assert any("bcdesk trust sftp://files.example" in note for note in report["notes"])
