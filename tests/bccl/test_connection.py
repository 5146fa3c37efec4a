"""What a line says when its connection is wrong."""

import pytest

from bcdesk.bccl import connection

LINE = "-t getdata -s table=18 -o C.csv"


@pytest.fixture
def address(bc, tmp_path, monkeypatch, vault):
    monkeypatch.chdir(tmp_path)
    return f'-w "{bc.url}/WS/{bc.companies[0]}/Codeunit/bccl"'


@pytest.mark.parametrize("in_project", [False, True])
def test_a_wrong_remembered_key_is_corrected_by_remembering_again(address, bccl, project, monkeypatch, in_project):
    if in_project:
        monkeypatch.chdir(project.folder)
    bccl(f"{address} -u demo -p wrong --remember")

    said = bccl(LINE, expect=1).err

    assert "Run the --remember line again, and give -u and -p" in said
    assert "bcdesk secret" not in said
    bccl(f"{address} -u demo -p demo --remember")
    bccl(LINE)


@pytest.mark.parametrize(("key", "step"), [("-p wrong", "Give -u and -p"), ("", "or once with --remember")])
def test_a_key_that_is_wrong_or_missing_on_the_line_is_corrected_there(address, bccl, key, step):
    said = bccl(f"{address} -u demo {key} {LINE}", expect=1).err

    assert step in said
    assert "bcdesk secret" not in said


def test_a_projects_own_key_is_corrected_with_bcdesk_secret(bccl, project, monkeypatch):
    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("BCDESK_SOURCE_SECRET", "wrong")

    assert "`bcdesk secret`" in bccl(LINE, expect=1).err


def test_an_address_without_its_environment_does_not_replace_the_remembered_one(address, bccl, bc):
    bccl(f"{address} -u demo -p demo --remember")
    broken = bc.url.replace("demo/Production", "alder.example//WS/Alder/Codeunit/bccl")

    said = bccl(f'-w "{broken}" -u demo -p demo --remember', expect=2).err

    assert "does not name both the tenant and the environment" in said
    assert connection.remembered().url == bc.url


def test_an_endpoints_address_is_refused_as_a_table(address, bccl, bc):
    endpoint = f"{bc.url}/ODataV4/Company('{bc.companies[1]}')/Customer_Card"

    said = bccl(f'{address} -u demo -p demo -t getdata -s "table={endpoint}" -o C.csv', expect=2).err

    assert "is an endpoint, and bccl works only with tables" in said
