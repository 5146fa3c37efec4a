"""BCCL's arguments, and where a line's connection comes from."""

import subprocess
import sys
import tomllib
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bcdesk.bccl import batch_words
from bcdesk.bccl.connection import split_address
from bcdesk.bccl.line import SWITCHES, VALUE_FLAGS, parse_line
from bcdesk.model.errors import InputError


def parsed(text):
    return parse_line(batch_words.arguments(text))


@pytest.mark.parametrize(
    "text",
    [
        '-t getdata -s table=18 "view=WHERE(Name=FILTER(A B*))" -o Customer',
        '-o Customer -T GETDATA -s Table=18 --SqlConnect "a=b" "VIEW=WHERE(Name=FILTER(A B*))"',
        "-s table=18 -s view=WHERE(Name=FILTER(A B*)) -t getdata -o Customer -f SQL",
        '-t=getdata -s view="WHERE(Name=FILTER(A B*))" table=18 -o=Customer',
    ],
)
def test_a_view_is_found_wherever_and_however_it_is_written(text):
    line = parsed(text)

    assert (line.task, line.table, line.view) == ("getdata", "18", "WHERE(Name=FILTER(A B*))")
    assert (line.output, line.format) == ("Customer", "sql")


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("-t putdata -s table=18", "Add -i"),
        ("-t putdata -s table=18 -i c.xls", "The format xls cannot be read"),
        ("-t DeleteData -s table=18 view=WHERE(x) -i c.csv", "view is not for deletedata"),
        ("-t deletedata -s table=18 -i c.csv -y A2..D5", "-y is only for a workbook"),
        ("-t putdata -s table=18 encoding=klingon -i c.csv", 'no encoding "klingon"'),
        ("-t getdata -s table=18 -o c.csv --dry-run", "--dry-run is only for putdata"),
        ("-t getdata -s table=18 -f ftp -o x", "Give the server in -o"),
        ("-t getdata -s table=18 -o ftp://me:hunter2@host/customers", "Give -f"),
        ("-t getdata -s table=18 -o ftp://me:a/hunter2@host/c.csv", "%2F"),
        ("-t getdata -s table=18 -o ftp://me:a hunter2@host/c.csv", "in quotes"),
        ("-t getdata -s table=18 -o https://me:hunter2@host/c.csv", "unknown kind"),
        ("-t getdata -s table=18 -o c.csv -l ;;", "one character"),
        ("-t getdta -s table=18", 'Did you mean "getdata"'),
        ("-t getdata -s table=18 veiw=WHERE(x)", 'Did you mean "view"'),
        ("-t getdata -s table=18 -o Customer veiw=WHERE(x)", "belongs to no option"),
        ("-t getdata -s table=18 view=a view=b", "given twice"),
        ("-t changelog -s table=18 ChangeLogFilterSinceLast=true", "bcdesk sync"),
        ("-t changelog -s table=18 -o customers.csv", "SQL only"),
        ("-t getdata -o Customer", "-s table="),
        ("-t getdata -s table=18 -o customers.txt", "Give -f"),
        ("-t getdata -s table=18 -m -o Customer", "-m needs a value"),
        ("-t getdata -s table=18 --sqlconect x", '"--sqlconnect"'),
        ("-t getdata -s table=18 -p my hunter2", "in quotes"),
        ("-t getdata -s table=18 --clientsecrte=hunter2", '"--clientsecret"'),
    ],
)
def test_a_wrong_line_is_refused_by_name(bccl, text, says):
    result = bccl(text, expect=2)

    assert says in result.err
    assert "hunter2" not in result.err


def test_a_servers_address_is_a_file_and_is_kept_apart_from_its_password():
    line = parsed("-t getdata -s table=18 -o SFTP://me:hunter2@%2F@host:22/out/c.csv -l tab --allow-ftp")

    assert (line.output, line.output_password) == ("sftp://me@host:22/out/c.csv", "hunter2@/")
    assert (line.format, line.separator, line.uploads, line.allow_ftp) == ("csv", "\t", True, True)
    assert "hunter2" not in repr(line)


@given(st.lists(st.sampled_from([*VALUE_FLAGS, *SWITCHES, "-s", "getdata", "table=18", "view=(", "=", ""]) | st.text()))
def test_any_arguments_give_a_line_or_a_clear_error(arguments):
    try:
        line = parse_line(arguments)
    except InputError as error:
        next_step = error.next_step
    else:
        next_step = line.task or line.remember or line.forget
    assert next_step


@given(st.lists(st.text(' "\\ab=')))
def test_arguments_are_cut_as_windows_cuts_them(arguments):
    assert batch_words.arguments(subprocess.list2cmdline(arguments)) == arguments


@pytest.mark.parametrize(
    ("url", "root", "company"),
    [
        ("http://bc:7047/BC/WS/CRONUS USA, Inc./Codeunit/bccl", "http://bc:7048/BC", "CRONUS USA, Inc."),
        ("https://bc:8147/BC/ws/A/S #1?/codeunit/BCCL?tenant=t1", "https://bc:8147/BC?tenant=t1", "A/S #1?"),
        (
            "https://api.businesscentral.dynamics.com/v2.0/contoso.com/Production/WS/M%C3%BCller%20%26%20Co/Codeunit/bccl",
            "https://api.businesscentral.dynamics.com/v2.0/contoso.com/Production",
            "Müller & Co",
        ),
        ("https://bc:7048/BC/ODataV4", "https://bc:7048/BC", ""),
    ],
)
def test_the_soap_address_gives_root_and_company(url, root, company):
    assert split_address(url) == (root, company)


@pytest.fixture
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def soap(bc, company=1):
    return f"{bc.url}/WS/{quote(bc.companies[company])}/Codeunit/bccl"


@pytest.mark.usefixtures("elsewhere")
def test_a_connection_is_remembered_in_the_keyring_until_it_is_forgotten(bc, bccl, vault):
    getdata = "-t getdata -s table=17 -o Entries"
    assert "--remember" in bccl(f"{getdata} --sqlconnect sqlite:///copy.db", expect=2).err

    bccl(f"-w {soap(bc, 2)} -u demo -p demo --remember")
    bccl("--sqlconnect sqlite:///copy.db --remember")

    assert "1000 inserted" in bccl(getdata).out
    assert "1000 inserted" in bccl(f"{getdata} -w {soap(bc, 1)}").out
    assert len(vault) == 1
    bccl("--forget")
    assert vault == {}
    bccl(getdata, expect=2)


@pytest.mark.usefixtures("elsewhere", "vault")
def test_remembered_credentials_are_never_sent_to_another_server(bc, bccl):
    bccl("-w https://bc.example/BC/WS/A/Codeunit/bccl -u demo -p demo --remember")

    assert "who signs in" in bccl(f"-t getdata -s table=18 -o c.csv -w {soap(bc)}", expect=2).err
    assert "holds no secret" in bccl(f"-t getdata -s table=18 -o c.csv -w {soap(bc)} -u demo", expect=1).err
    assert bc.requests == []


@pytest.mark.usefixtures("vault")
def test_the_project_comes_before_what_was_remembered(bc, bccl, project, monkeypatch):
    monkeypatch.chdir(project.folder)
    bccl("-w https://bc.example/BC/WS/A/Codeunit/bccl -u other -p other --sqlconnect sqlite:///other.db --remember")

    assert bccl("-t getdata -s table=17").out == "Sql table [GL_Entry], 1000 inserted, 0 updated\n"
    assert [path.name for path in Path().glob("*.db")] == ["replica.db"]


@pytest.mark.usefixtures("elsewhere")
def test_plain_http_needs_to_be_allowed(bccl, vault):
    line = "-w http://bc.example:7047/BC/WS/A/Codeunit/bccl -u demo -p demo --remember"

    assert "--allow-http" in bccl(line, expect=2).err
    bccl(f"{line} --allow-http")
    assert "bc.example:7048" in next(iter(vault.values()))


def installed(program, root):
    """The Windows Python that a release is tested with has the sources on its path, and so no programs."""
    path = Path(sys.executable).with_name(program)
    if sys.platform != "win32" or path.with_suffix(".exe").exists():
        return [path]
    scripts = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["project"]["scripts"]
    return [sys.executable, "-P", "-c", f"import pkgutil; pkgutil.resolve_name({scripts[program]!r})()"]


@pytest.mark.parametrize("program", ["bccl", "bcdesk"])
def test_both_programs_take_the_line(bc, tmp_path, pytestconfig, program):
    command = [
        *installed(program, pytestconfig.rootpath),
        "-w",
        soap(bc),
        "-u",
        "demo",
        "-t",
        "getdata",
        "-s",
        "table=18",
    ]

    def run(*more):
        return subprocess.run(
            [*command, "-o", "c.csv", *more], cwd=tmp_path, capture_output=True, text=True, check=False
        )

    done, refused = run("-p", "demo"), run("-p", "wrong-secret", "-v")

    assert (done.returncode, done.stdout) == (0, "File [c.csv], 40 records written\n")
    assert refused.returncode == 1
    assert refused.stderr.count("\n") == 1
    assert "wrong-secret" not in refused.stderr + refused.stdout
