"""Secrets for the tasks' account. On Linux the store runs under Wine, which enforces no access list."""

import json
import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from bcdesk.bundle import account
from bcdesk.bundle.scheduler import Scheduler
from bcdesk.bundle.scripts import ANSWER
from bcdesk.files.writing import write_text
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


class FakeDpapi:
    """Stands in for Windows' security functions, so that the real store runs on files in the test's own folder."""

    def protect(self, data, purpose):
        return purpose + data

    def unprotect(self, blob, purpose):
        return blob.removeprefix(purpose)

    def sid_of(self, account):
        return account

    def is_administrator(self):
        return True

    def is_trusted(self, path):
        return True

    def create_folder(self, path):
        path.mkdir()

    def create(self, path, data, reader):
        path.write_bytes(data)


@pytest.fixture
def machine_copies(monkeypatch):
    """Plays Windows, and gives a function that lists the reader and the secret of each file in the machine's store."""
    monkeypatch.setattr(machine_store, "on_windows", lambda: True)
    monkeypatch.setattr("bcdesk.secrets.dpapi", FakeDpapi(), raising=False)

    def list_copies():
        names = (path.stem.split(".") for path in Path(os.environ["PROGRAMDATA"]).glob("bcdesk/secrets/*"))
        return sorted((reader, machine_store.find(name)) for name, reader in names)

    return list_copies


@pytest.fixture
def consultant(configure, vault):
    connect = "Server=sql;Database=Books;User ID=bi;Password=for-sql"
    project = configure(source={"demo": False}, destination={"connect": connect}, bundle={"account": "SYSTEM"})
    secret = Secret.of_source(project.settings.source)
    secret.store("for-bc")
    return SimpleNamespace(project=project, secret=secret)


def test_the_machines_copy_follows_a_new_secret(consultant, machine_copies, vault):
    account.copy_secrets_to_machine_store(consultant.project)
    assert machine_copies() == [("S-1-5-18", "for-bc"), ("S-1-5-18", "for-sql")]

    consultant.secret.store("rotated")
    vault.clear()

    assert consultant.secret.read() == "rotated"
    assert consultant.secret.forget()
    assert machine_copies() == [("S-1-5-18", "for-sql")]


def test_the_secret_of_the_application_that_mails_reaches_the_machine(configure, machine_copies, vault):
    mail = {"mail_via": "graph", "mail_to": ["it@example.com"], "mail_from": "bcdesk@example.com"}
    mail |= {"mail_client_id": "the-mailer", "mail_tenant": "contoso"}
    project = configure(source={"demo": False}, bundle={"account": "SYSTEM"}, alerts=mail)
    Secret.of_source(project.settings.source).store("for-bc")
    secret_for(project, "mail").store("for-graph")

    account.copy_secrets_to_machine_store(project)
    vault.clear()

    assert secret_for(project, "mail").read() == "for-graph"


@pytest.mark.parametrize("works", [True, False])
def test_secrets_reach_the_accounts_keyring_and_no_file_stays(consultant, machine_copies, vault, monkeypatch, works):
    def run_task(scheduler, xml, password):
        vault.clear()
        if not works:
            raise BcdeskError("task.password", "Wrong.")
        account.import_from_machine_store(consultant.project)
        write_text(consultant.project.path(ANSWER), "{}")
        return 0

    monkeypatch.setattr("bcdesk.bundle.scheduler.powershell", lambda: Path("powershell.exe"))
    monkeypatch.setattr(Scheduler, "run_once", run_task)

    if works:
        account.copy_secrets_to_keyring(consultant.project, "")
    else:
        with pytest.raises(BcdeskError):
            account.copy_secrets_to_keyring(consultant.project, "")

    assert sorted(vault.values()) == (["for-bc", "for-sql"] if works else [])
    assert machine_copies() == []
