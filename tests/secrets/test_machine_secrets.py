"""Secrets for the tasks' account. On Linux the store runs under Wine, which enforces no access list."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from bcdesk.bundle import account
from bcdesk.model.errors import BcdeskError
from bcdesk.secrets import machine_store
from bcdesk.secrets.project_secrets import secret_for
from bcdesk.secrets.store import Secret
from tests.support.windows import on_z

IN_WINDOWS = r"""
import json, sys
sys.path.insert(0, sys.argv[1])
import win32security
from bcdesk.model.errors import BcdeskError
from bcdesk.secrets import dpapi, machine_store as store

def code(work, *arguments):
    try:
        return work(*arguments)
    except BcdeskError as error:
        return error.code

created, create = [], dpapi.win32file.CreateFile
def spy(path, access, share, attributes, *rest):
    as_text = win32security.ConvertSecurityDescriptorToStringSecurityDescriptor
    created.append(as_text(attributes.SECURITY_DESCRIPTOR, 1, win32security.DACL_SECURITY_INFORMATION))
    return create(path, access, share, attributes, *rest)
dpapi.win32file.CreateFile = spy

secret = "Hunter2 \u00e6\U0001f511" * 100
store.store("one", "earlier", "S-1-5-20")
store.store("one", "later", "NT AUTHORITY\\NETWORK SERVICE")
store.replace_copies("one", secret)
(path,) = store._folder().iterdir()
seen = {"found": store.find("one") == secret, "other": store.find("two"), "readers": store.readers("one")}
seen |= {"plain": b"Hunter2" in path.read_bytes(), "access": created[-1]}
seen["version"] = json.loads(path.read_bytes())["version"]
seen["stranger"] = code(store.store, "one", "x", "NOWHERE\\nobody")
path.with_name(path.name.replace("one", "two")).write_bytes(path.read_bytes())
seen["copied"] = code(store.find, "two")
trusted, planted = dpapi.is_trusted, path.with_name("one.S-1-5-19.json")
planted.write_text("Wine gives every file one owner, so this one is called another's.")
dpapi.is_trusted = lambda each: each != planted and trusted(each)
store.replace_copies("one", "rotated")
seen["planted"] = [planted.read_text()[:4], store.find("one")]
seen["forgotten"] = [store.forget("one"), store.forget("two", "S-1-5-20"), store.find("one")]
print(json.dumps(seen))
"""


def test_a_secret_goes_through_dpapi_into_a_file_for_one_account(windows, tmp_path):
    (tmp_path / "store.py").write_text(IN_WINDOWS)

    done = windows.run(windows.python, on_z(tmp_path / "store.py"), on_z(Path(__file__).parents[2]))

    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {
        "found": True,
        "other": None,
        "readers": ["S-1-5-20"],
        "plain": False,
        "access": "D:P(A;;FA;;;SY)(A;;FA;;;BA)(A;;FR;;;NS)",
        "version": 1,
        "stranger": "task.account",
        "copied": "secret.unreadable",
        "planted": ["Wine", "rotated"],
        "forgotten": [True, True, None],
    }


@pytest.fixture
def machine(monkeypatch):
    """The store in memory, for what is built on it."""
    files = {}

    def readers(name, account=""):
        return [reader for stored, reader in files if stored == name and account in ("", reader)]

    def replace_copies(name, value):
        files.update({(name, reader): value for reader in readers(name)})

    monkeypatch.setattr(machine_store, "readers", readers)
    monkeypatch.setattr(machine_store, "replace_copies", replace_copies)
    monkeypatch.setattr(machine_store, "store", lambda name, value, reader: files.update({(name, reader): value}))
    monkeypatch.setattr(machine_store, "find", lambda name: next((files[name, each] for each in readers(name)), None))
    monkeypatch.setattr(
        machine_store, "forget", lambda name, who="": [files.pop((name, r)) for r in readers(name, who)]
    )
    return files


@pytest.fixture
def consultant(configure, vault):
    connect = "Server=sql;Database=Books;User ID=bi;Password=for-sql"
    project = configure(source={"demo": False}, destination={"connect": connect}, bundle={"account": "SYSTEM"})
    secret = Secret.of_source(project.settings.source)
    secret.store("for-bc")
    return SimpleNamespace(project=project, secret=secret)


def test_the_machines_copy_follows_a_new_secret(consultant, machine, vault):
    account.copy_secrets_to_machine_store(consultant.project)
    assert {(reader, value) for (_, reader), value in machine.items()} == {
        ("S-1-5-18", "for-bc"),
        ("S-1-5-18", "for-sql"),
    }

    consultant.secret.store("rotated")
    vault.clear()

    assert consultant.secret.read() == "rotated"
    assert consultant.secret.forget()
    assert list(machine.values()) == ["for-sql"]


def test_the_secret_of_the_application_that_mails_reaches_the_machine(configure, machine, vault):
    mail = {"mail_via": "graph", "mail_to": ["it@example.com"], "mail_from": "bcdesk@example.com"}
    mail |= {"mail_client_id": "the-mailer", "mail_tenant": "contoso"}
    project = configure(source={"demo": False}, bundle={"account": "SYSTEM"}, alerts=mail)
    Secret.of_source(project.settings.source).store("for-bc")
    secret_for(project, "mail").store("for-graph")

    account.copy_secrets_to_machine_store(project)
    vault.clear()

    assert secret_for(project, "mail").read() == "for-graph"


@pytest.mark.parametrize("works", [True, False])
def test_secrets_reach_the_accounts_keyring_and_no_file_stays(consultant, machine, vault, monkeypatch, works):
    def as_the_account(project, step, password):
        vault.clear()
        if not works:
            raise BcdeskError("task.password", "Wrong.")
        account.import_from_machine_store(project)

    monkeypatch.setattr(account, "_run_as_account", as_the_account)

    if works:
        account.copy_secrets_to_keyring(consultant.project, "")
    else:
        with pytest.raises(BcdeskError):
            account.copy_secrets_to_keyring(consultant.project, "")

    assert sorted(vault.values()) == ["for-bc", "for-sql"] * works
    assert machine == {}
