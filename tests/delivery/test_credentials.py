"""Addresses, secrets and host keys, and the commands that store them."""

import json
import socket
import threading
import zipfile
from pathlib import Path
from urllib.parse import quote

import paramiko
import pytest
from click.testing import _NamedTextIOWrapper
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import PrivateFormat

from bcdesk.delivery.host_keys import HostKey, trust_key
from bcdesk.delivery.login import Login
from bcdesk.model.errors import InputError
from bcdesk.model.remote import HOST_KEYS_FILE, RemoteFile
from bcdesk.project import Project
from bcdesk.secrets.export_secrets import export_secret
from bcdesk.secrets.project_secrets import secrets_in_use
from bcdesk.secrets.scrubbing import Scrubber
from tests.delivery.conftest import CONTENT, files_on
from tests.delivery.test_uploads import failure_of
from tests.support.databases import on
from tests.support.file_servers import PASSWORD, key_file


def add_exports(project, **targets):
    with project.path("bcdesk.toml").open("a") as file:
        file.writelines(f'\n[[exports]]\nname = "{name}"\ntable = 18\nto = "{to}"\n' for name, to in targets.items())
    return Project.open(project.folder)


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("FTP://Host/a/b.csv", ("ftp", "anonymous", "host", 21, "a/b.csv")),
        ("ftps://me@firm.example@host:990//a%20b#1.csv", ("ftps", "me@firm.example", "host", 990, "/a b#1.csv")),
        ("sftp://me@[::1]/a/b.csv", ("sftp", "me", "::1", 22, "/a/b.csv")),
        ("sftp://me@host:2222/~/b@2.csv", ("sftp", "me", "host", 2222, "b@2.csv")),
    ],
)
def test_addresses(text, parts):
    assert RemoteFile.parse(text) == RemoteFile(*parts)


@pytest.mark.parametrize(
    "text",
    [
        "sftp://me:hunter2@host/a.csv",
        "sftp://me:hunter2/x@host/a.csv",
        "ftp://me:12/hunter2@host/a.csv",
        "http://host/a.csv",
        "sftp://host/a.csv",
        "sftp://me@host:0/a.csv",
        "sftp://me@a..b/a.csv",
        "ftp://host/a/",
        "ftp://host/a%0D%0Ab.csv",
    ],
)
def test_a_wrong_address_is_refused_without_being_shown(text):
    with pytest.raises(InputError) as caught:
        RemoteFile.parse(text)
    assert "hunter2" not in str(caught.value)


def test_plain_ftp_to_another_machine_must_be_allowed(send, monkeypatch):
    monkeypatch.setattr(socket, "create_connection", pytest.fail)
    remote = RemoteFile.parse("ftp://files.invalid/out.csv")

    with pytest.raises(InputError, match="allow_ftp"):
        Login(send.project, remote).open(1)
    remote.require_allowed(True)


def test_a_secret_is_bound_to_its_scheme_user_host_and_port(cli, vault, tmp_path):
    arguments = ("secret", "export", "--server", "ftps://anna@files.invalid", "--project", tmp_path)
    assert cli(*arguments, input=PASSWORD).exit_code == 0

    def found(login):
        return export_secret(RemoteFile.parse(f"{login}/out.csv")).find()

    assert found("ftps://anna@FILES.invalid:21") == PASSWORD
    others = ["ftp://anna@files.invalid", "ftps://Anna@files.invalid", "ftps://anna@other.invalid"]
    assert {found(login) for login in (*others, "ftps://anna@files.invalid:22")} == {None}
    assert "removed" in cli(*arguments, "--forget").stdout
    assert not vault


def test_a_projects_secrets_are_chosen_by_export_handed_over_and_scrubbed(cli, send, vault):
    project = add_exports(send.project, a="ftps://anna@a.invalid/a.csv", b="sftp://bo@b.invalid/b.csv", c="c.csv")
    command = ("secret", "export", "--project", project.folder)

    assert "several logins" in cli(*command, input=PASSWORD).stderr
    assert "no server" in cli(*command, "--name", "c", input=PASSWORD).stderr
    assert cli(*command, "--name", "b", input=PASSWORD).exit_code == 0

    in_use = {secret.account: secret.find() for secret in secrets_in_use(project) if secret.kind == "export"}
    assert in_use == {"anna": None, "bo": PASSWORD}
    assert Scrubber(project)(f"said {PASSWORD}") == "said ***"


def test_a_missing_secret_says_how_to_store_it(start, send, vault):
    server = start("ftp")
    vault.clear()

    assert f"`bcdesk secret export --server {server.login}`" in failure_of(send, server.url("out.csv")).next_step


@pytest.mark.parametrize("kind", ["rsa", "ecdsa", "ed25519"])
def test_a_key_with_a_passphrase_fits_the_keyring_and_logs_in(start, send, cli, tmp_path, vault, kind):
    server, path = start("sftp"), tmp_path / "id"
    vault.clear()
    if kind == "ed25519":
        path.write_text(key_file(server.key, "open sesame"))
    else:
        key = rsa.generate_private_key(65537, 4096) if kind == "rsa" else ec.generate_private_key(ec.SECP384R1())
        server.accept(key)
        path.write_text(key_file(key, "open sesame", PrivateFormat.PKCS8))
    command = ("secret", "export", "--server", server.login, "--key", path)

    assert "does not open" in cli(*command, input="wrong").stderr
    assert cli(*command, input="open sesame").exit_code == 0
    path.unlink()
    send(server.url("out.csv"))

    assert files_on(server) == {"out.csv": CONTENT}


def test_a_key_in_the_variable_is_used_for_sftp_and_never_sent_as_a_password(start, send, monkeypatch, vault):
    server, plain = start("sftp"), start("ftp")
    vault.clear()
    monkeypatch.setenv("BCDESK_EXPORT_SECRET", key_file(server.key))

    send(server.url("out.csv"))

    assert files_on(server) == {"out.csv": CONTENT}
    assert (failure_of(send, plain.url("out.csv")).code, plain.commands) == ("delivery.login", [])


def test_sftp_logs_in_with_a_password(send, monkeypatch):
    """sshd checks only the machine's own accounts' passwords, so this server is paramiko's."""
    key, given, transports = paramiko.ECDSAKey.generate(), [], []

    class Server(paramiko.ServerInterface):
        def check_auth_password(self, user, password):
            given.append((user, password))
            return paramiko.AUTH_SUCCESSFUL if password == PASSWORD else paramiko.AUTH_FAILED

        def check_channel_request(self, kind, number):
            return paramiko.OPEN_SUCCEEDED

    def serve():
        for _ in range(2):
            transports.append(transport := paramiko.Transport(listener.accept()[0]))
            transport.add_server_key(key)
            transport.set_subsystem_handler("sftp", paramiko.SFTPServer)
            transport.start_server(threading.Event(), Server())

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        remote = RemoteFile.parse(url := f"sftp://anna@127.0.0.1:{listener.getsockname()[1]}/out.csv")
        trust_key(send.project.folder, remote, HostKey(key.get_name(), key.fingerprint))
        monkeypatch.setenv("BCDESK_EXPORT_SECRET", "wrong")
        Login(send.project, remote, password=PASSWORD).open(30).close()
        assert failure_of(send, url).code == "delivery.login"
    for transport in transports:
        transport.close()

    assert given == [("anna", PASSWORD), ("anna", "wrong")]


def test_an_unknown_or_changed_host_key_stops_before_the_login(start, send):
    server = start("sftp")
    earlier = server.fingerprint()
    server.new_host_keys()

    changed = failure_of(send, server.url("out.csv"))
    send.project.path(HOST_KEYS_FILE).write_text("{")
    damaged = failure_of(send, server.url("out.csv"))
    send.project.path(HOST_KEYS_FILE).unlink()
    unknown = failure_of(send, server.url("out.csv"))

    assert f"from {earlier} to {server.fingerprint()}" in changed.what
    assert (damaged.code, unknown.code) == ("delivery.host_keys", "delivery.host_key_unknown")
    assert "publickey" not in server.log
    assert "authenticating user" not in server.log


def test_a_host_key_is_confirmed_by_a_person_or_by_its_fingerprint(start, send, cli, monkeypatch):
    server = start("sftp")
    command = ("trust", "--project", add_exports(send.project, a=server.url("out.csv")).folder)
    assert "removed" in cli(*command, "--forget").stdout

    unattended = cli(*command, input="y\n")
    assert (unattended.exit_code, server.fingerprint() in unattended.stderr) == (2, True)
    assert cli(*command, "--fingerprint", "SHA256:other").exit_code == 1
    monkeypatch.setattr(_NamedTextIOWrapper, "isatty", lambda _: True, raising=False)
    assert cli(*command, input="\n").exit_code == 130
    assert failure_of(send, server.url("out.csv")).code == "delivery.host_key_unknown"
    assert cli(*command, input="y\n").exit_code == 0
    assert "unchanged" in cli(*command).stdout

    server.new_host_keys()
    assert "CHANGED" in cli(*command, input="n\n").stderr
    result = cli(*command, "--fingerprint", server.fingerprint("ecdsa"), "--json")
    assert json.loads(result.stdout)["host_keys"][0]["fingerprint"] == server.fingerprint("ecdsa")
    send(server.url("out.csv"))
    assert files_on(server) == {"out.csv": CONTENT}


@on("sqlite")
@pytest.mark.parametrize("scheme", ["ftp", "sftp"])
def test_bccl_uploads_what_it_would_write(site, start, bccl, cli, monkeypatch, vault, scheme):
    server = start(scheme)
    monkeypatch.chdir(site.project.folder)
    url = server.url("out.csv")
    if scheme == "ftp":
        vault.clear()
        url = url.replace("anna@", f"anna:{quote(PASSWORD, safe='')}@")
    else:
        site.bc.requests.clear()
        assert "bcdesk trust" in bccl(f"-t getdata -s table=18 -o {url}", expect=1).err
        assert site.requests("Rows") == []
        assert cli("trust", server.login, "--fingerprint", server.fingerprint()).exit_code == 0

    result = bccl(f"-t getdata -s table=18 -o {url} -v")
    bccl("-t getdata -s table=18 -o out.csv")

    assert f"File [{server.url('out.csv')}], " in result.out
    assert files_on(server) == {"out.csv": Path("out.csv").read_bytes()}
    logs = [path.read_text() for path in site.project.logs.rglob("*.json*")]
    assert logs
    assert "s3cret" not in "".join([result.out, result.err, *logs])


def test_a_projects_export_is_uploaded_and_its_host_key_is_in_the_bundle(project, start, cli, tmp_path):
    server = start("sftp")
    add_exports(project, remote=server.url("{company}.json"), local="out/customers.json")
    assert cli("trust", "--fingerprint", server.fingerprint(), "--project", project.folder).exit_code == 0

    assert cli("export", "--project", project.folder).exit_code == 0
    assert cli("bundle", "--zip", tmp_path / "bundle.zip", "--project", project.folder).exit_code == 0

    assert list(files_on(server).values()) == [project.path("out/customers.json").read_bytes()]
    with zipfile.ZipFile(tmp_path / "bundle.zip") as archive:
        assert HOST_KEYS_FILE in archive.namelist()
