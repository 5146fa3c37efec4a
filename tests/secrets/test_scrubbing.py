"""A known secret, given in every place that takes one, turns up nowhere."""

import base64
import sys
import zipfile
from pathlib import Path

import pytest

from bcdesk.secrets.project_secrets import URL_KINDS, secret_for
from tests.support import alerts
from tests.support.databases import PASSWORD, on
from tests.support.site import modify

PLANTED = "Zq7PLANTEDx91Kv"
pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data:DeprecationWarning")


def contents(folder):
    for path in filter(Path.is_file, folder.rglob("*")):
        if path.suffix == ".zip":
            with zipfile.ZipFile(path) as archive:
                yield from ((f"{path.name}/{name}", archive.read(name)) for name in archive.namelist())
        else:
            yield path.name, path.read_bytes()


@on("postgres")
def test_no_file_message_or_bundle_holds_a_planted_secret(site, mail, hooks, cli, tmp_path, monkeypatch):
    outputs, folder = [], site.project.folder

    def run(*arguments, **options):
        outputs.append(cli(*arguments, "--project", folder, **options).output)

    box = mail()
    site.copy(site.customers())
    for kind in URL_KINDS:
        hooks.add(kind, PLANTED)
    site.change("monitor", fleet=site.database.connect)
    run("secret", "fleet", input=PASSWORD)
    # The database's password arrives the worst way: typed into the file.
    monkeypatch.delenv("BCDESK_DESTINATION_SECRET")
    site.change(
        "destination", connect=site.database.connect + "?password=" + "".join(f"%{b:02X}" for b in PASSWORD.encode())
    )
    run("sync")
    site.project = type(site.project).open(folder)
    leak = f"print(open(r'{tmp_path / 'given'}').read()); raise SystemExit(1)"
    (tmp_path / "given").write_text(f"{secret_for(site.project, 'slack').read()} {alerts.MAIL_PASSWORD} {PASSWORD}")
    site.change("after", command=f'"{sys.executable}" -c "{leak}"')
    run("sync")
    # Every server now refuses, and repeats what it was given.
    monkeypatch.setenv("BCDESK_SOURCE_SECRET", PLANTED)
    basic = base64.b64encode(f"demo:{PLANTED}".encode()).decode()
    site.bc.access_key = PLANTED
    site.bc.faults([{"kind": "status", "status": 400, "message": f"Bad header Basic {basic} for {PLANTED}"}])
    hooks.status = 400
    for command in ("sync", "check", "status --notify", "logcheck --notify", "alerts test", "push", "fleet", "support"):
        run(*command.split())
    run("bundle", "--zip", folder / "bundle.zip")

    contents_by_name = dict(contents(folder)) | {"terminal": "".join(outputs).encode()}
    contents_by_name["mail"] = "".join(message.get_content() for message in box.messages).encode()
    contents_by_name["webhooks"] = "".join(request.body for request in hooks.requests).encode()
    contents_by_name["database"] = repr(
        [site.sql(f"SELECT * FROM bcdesk_{name}") for name in ("fleet", "results")]
    ).encode()
    assert all(contents_by_name[name] for name in ("mail", "webhooks"))
    assert any(name.endswith(".zip/bcdesk.toml") and "support" in name for name in contents_by_name)
    assert "Bad header" in "".join(outputs)
    secrets = [PLANTED, basic, alerts.MAIL_PASSWORD, PASSWORD, "%50%77%2D"]
    spellings = [secret.encode(encoding) for secret in secrets for encoding in ("utf-8", "utf-16-le")]
    assert [name for name, data in contents_by_name.items() if any(spelling in data for spelling in spellings)] == []


@on("sqlite")
def test_the_support_bundle_leaves_out_comments_commands_and_compared_values(loaded, run):
    loaded.change("after", command=f"curl -u {PLANTED} x")
    loaded.sql(f"""UPDATE "Customer" SET "Name" = '{PLANTED}'""")
    loaded.steps(modify(18, loaded.bc.rows(18, [1])[0], {2: "x"}))
    loaded.verify(expect=3)
    path = loaded.project.path("bcdesk.toml")
    path.write_text(f"# the key is {PLANTED}\n{path.read_text()}")
    (loaded.project.logs / "RunBCCL.log").write_text(f"==== RunBCCL, now\nServer=s;PWD={{{PLANTED}}};\n")

    written = run("support")

    assert {"versions.txt", "bcdesk.toml", "mapping/1.json", "logs/RunBCCL.log"} < set(written["files"])
    assert not [name for name, data in contents(loaded.project.logs) if ".zip/" in name and PLANTED.encode() in data]
    path.write_text(f'password = "{PLANTED}" [')
    assert "problem.txt" in run("support", path.with_name("broken.zip"))["files"]
    assert not [name for name, data in contents(path.parent) if "broken.zip/" in name and PLANTED.encode() in data]
