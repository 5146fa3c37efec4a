"""The release check: python check.py INSTALLER PORTABLE_ZIP PICTURES. It runs in a Python for Windows.

It installs, uses and uninstalls bcdesk as an administrator, so run it where no bcdesk is installed.
"""

import json
import os
import shutil
import sqlite3
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import win32api
import win32serviceutil

from bcdesk import __version__
from desktop import Program, find_window, registry, require, wait_until

UNINSTALL = r"Software\Microsoft\Windows\CurrentVersion\Uninstall\bcdesk"
ENVIRONMENT = r"SYSTEM\CurrentControlSet\Control\Session Manager\Environment"
EVENT_SOURCE = r"SYSTEM\CurrentControlSet\Services\EventLog\Application\bcdesk"
HOME = Path(os.environ["PROGRAMFILES"], "bcdesk")
SHORTCUT = Path(os.environ["PROGRAMDATA"], r"Microsoft\Windows\Start Menu\Programs\bcdesk.lnk")
COMPANY = "CRONUS International Ltd."
ROWS = 5000
IN_USE = 5

installer, portable, pictures = map(Path, sys.argv[1:])
bcdesk, cmd = Program(HOME / "bcdesk.exe"), Program(Path(os.environ["COMSPEC"]))


def install() -> None:
    Program(installer).run("/S", "/AllUsers", "/AddToPath")
    require(__version__ in bcdesk.run("--version"), "bcdesk.exe is installed, and starts")
    require("of bcdesk" in Program(HOME / "bccl.exe").run("--version"), "so does bccl.exe")
    require(SHORTCUT.exists(), "the Start menu has its entry")
    require(registry("HKLM", ENVIRONMENT, "Path").split(";").count(str(HOME)) == 1, "the folder is on the PATH, once")
    require(registry("HKLM", UNINSTALL, "DisplayVersion") == __version__, "Windows lists it")
    require(registry("HKLM", EVENT_SOURCE, "EventMessageFile"), "the event log knows it")
    stated = win32api.GetFileVersionInfo(str(bcdesk.path), r"\StringFileInfo\040904B0\ProductVersion")
    require(stated == __version__, "the program states its version")
    require("pyside6" in (HOME / "THIRD-PARTY-LICENCES.txt").read_text("utf-8").lower(), "the licences are there")


@contextmanager
def serve_demo(folder: Path) -> Iterator[str]:
    """Serves the demo from the portable copy, so that the installed one can be upgraded meanwhile."""
    shutil.unpack_archive(portable, folder)
    program = Program(folder / "bcdesk" / "bcdesk.exe")
    with program.start("demo", "serve", f"--rows={ROWS}", str(folder), capture=True) as server:
        assert server.stdout
        yield server.stdout.readline().strip()


def query(project: Path, statement: str) -> object:
    with closing(sqlite3.connect(project / "replica.db")) as database, database:
        return next(database.execute(statement), [None])[0]


def set_up(project: Path, url: str) -> None:
    source = [f"--url={url}", "--user=demo", "--allow-http", f"--company={COMPANY}"]
    bcdesk.run("init", str(project), *source, "--company=O'Neill Łódź Sp. z o.o.", "--table=17", "--table=18")
    require("secret" in bcdesk.run("check", cwd=project, code=1), "check fails while there is no secret")
    bcdesk.run("secret", cwd=project, stdin="demo\n")
    require("Łódź" in bcdesk.run("check", cwd=project), "check passes with the secret in Credential Manager")


def use_machine_store(project: Path) -> None:
    """Calls the engine directly, since `bcdesk tasks secrets` also needs Task Scheduler, which Wine only imitates."""
    import keyring

    from bcdesk.project import Project
    from bcdesk.secrets import machine_store
    from bcdesk.secrets.store import Secret

    secret = Secret.of_source(Project.open(project).settings.source)
    require(keyring.get_password(secret.service, "bcdesk") == "demo", "Credential Manager holds it")
    machine_store.store(secret.file_name, "wrong", "SYSTEM")
    bcdesk.run("secret", cwd=project, stdin="demo\n")
    keyring.delete_password(secret.service, "bcdesk")
    bcdesk.run("check", cwd=project)
    require(machine_store.find(secret.file_name) == "demo", "bcdesk.exe writes and reads the DPAPI copy")


def replicate(project: Path) -> None:
    bcdesk.run("bundle", cwd=project)
    require(str(bcdesk.path) in (project / "RunBCCL.cmd").read_text(), "the scripts name the installed program")
    cmd.run("/d", "/c", r".\FirstRunBCCL.cmd", cwd=project)
    require(query(project, "SELECT COUNT(*) FROM GL_Entry") == ROWS + 1200, "FirstRunBCCL.cmd loads both companies")
    customers = query(project, "SELECT COUNT(*) FROM Customer")
    query(project, "DELETE FROM Customer WHERE No = '10000'")
    require("10000" in bcdesk.run("verify", cwd=project, code=3), "verify names a row that was taken out")
    cmd.run("/d", "/c", r".\RunBCCL.cmd", cwd=project)
    require(query(project, "SELECT COUNT(*) FROM Customer") == customers, "RunBCCL.cmd brings it back")
    require(json.loads(bcdesk.run("verify", "--json", cwd=project))["status"] == "done", "verify finds no difference")
    for name in ("customers.xlsx", "customers.csv"):
        Program(HOME / "bccl.exe").run("-t", "getdata", "-s", "table=18", "-o", name, "--company", COMPANY, cwd=project)
    require("10000" in (project / "customers.csv").read_text("utf-8-sig"), "bccl.exe writes files")
    require("healthy" in bcdesk.run("status", cwd=project).lower(), "status is healthy")


def report_and_mask(project: Path, url: str) -> None:
    """These need templates, profiles and libraries that a sync does not load."""
    source = [f"--url={url}", "--user=demo", "--allow-http", f"--company={COMPANY}"]
    bcdesk.run("init", str(project), *source, "--profile=Finance")
    bcdesk.run("secret", cwd=project, stdin="demo\n")
    bcdesk.run("sync", cwd=project)
    require(query(project, "SELECT COUNT(*) FROM rpt_trial_balance"), "a shipped profile gives report views")
    for name in ("ties.xlsx", "ties.html"):
        bcdesk.run("reconcile", f"--report={name}", cwd=project)
        require((project / name).exists(), f"the books tie, and {name} is written")
    bcdesk.run("reports", "powerbi", "PowerBI", cwd=project)
    require(any((project / "PowerBI").glob("*.pbip")), "the Power BI project is written")
    addresses = "SELECT COUNT(*) FROM Customer WHERE E_Mail LIKE '%@%'"
    before = query(project, addresses)
    bcdesk.run("mask", "set", "Customer", "hash", "E-Mail", cwd=project)
    bcdesk.run("sync", cwd=project)
    require(before and not query(project, addresses), "a mask rewrites the copy, with its key in Credential Manager")
    bcdesk.run("secret", "--forget", cwd=project)


def run_agent_service(project: Path) -> None:
    def agent_state() -> dict[str, Any]:
        state: dict[str, Any] = json.loads((project / "logs" / "agent.json").read_bytes())
        return state

    settings, customers = project / "bcdesk.toml", query(project, "SELECT COUNT(*) FROM Customer")
    saved = settings.read_text("utf-8")
    settings.write_text(f'{saved}\n[bundle]\naccount = "SYSTEM"\n\n[agent]\ntake_tasks = true\n', "utf-8")
    name = json.loads(bcdesk.run("agent", "install", "--json", cwd=project))["name"]
    try:
        wait_until(lambda: agent_state()["polled"])
        require(name in bcdesk.run("agent", "status", cwd=project), "the agent runs as a service, and polls BC")
        query(project, "DELETE FROM Customer WHERE No = '10000'")
        bcdesk.run("schedule", "set", "Sync", "--every", "2s", cwd=project)
        wait_until(lambda: query(project, "SELECT COUNT(*) FROM Customer") == customers)
        first = agent_state()["started"]
        bcdesk.run("agent", "install", cwd=project)
        require(agent_state()["started"] > first, "it picks up a new schedule, and can be installed again")
        Program(installer).run("/S", "/AllUsers", code=IN_USE)
        win32serviceutil.StopService(name)
        wait_until(lambda: agent_state()["status"] == "stopped")
    finally:
        removed = bcdesk.run("agent", "remove", cwd=project)
        settings.write_text(saved, "utf-8")
    require(name in removed, "Windows stops it in good order, and it is removed")


def find_manual() -> None:
    manual = HOME / "bcdesk-files" / "bcdesk_resources" / "manual"
    require((manual / "guide" / "window.md").exists() and any(manual.rglob("*.png")), "the window has its manual")


def save_connector(folder: Path) -> None:
    is_compiled = json.loads(bcdesk.run("connector", "save", str(folder), "--json"))["compiled"]
    shipped = any((HOME / "bcdesk-files").glob("bcdesk_resources/app/*.app"))
    saved = any(folder.rglob("*.app" if shipped else "*.al"))
    require(saved and is_compiled == shipped, f"the connector is saved as {'an app' if shipped else 'source'}")
    bcdesk.run("connector", "export", str(folder / "tasks"), "--service-tasks")
    require(any((folder / "tasks").rglob("*.Page.al")), "so is the source of the service tasks")
    bcdesk.run("connector", "export", str(folder / "writer"), "--writer")
    require(any((folder / "writer").rglob("*.Codeunit.al")), "and that of the writer")


def refuse_to_replace_bccl(folder: Path) -> None:
    folder.mkdir()
    (folder / "bccl.exe").write_text("BCCL")
    Program(installer).run("/S", "/CurrentUser", unquoted=f"/D={folder}", code=2)
    require([path.read_text() for path in folder.iterdir()] == ["BCCL"], "it is not installed over BCCL")


def load_drivers(project: Path) -> None:
    """Nothing listens there. The message shows that the driver was frozen whole, and got as far as trying."""
    settings = project / "bcdesk.toml"
    saved = settings.read_text("utf-8")
    tries = {
        "postgresql://nobody@127.0.0.1:1/none": "connect",
        "Server=127.0.0.1,1;Database=none;Trusted_Connection=yes": "SQL Server",
    }
    for connect, expected in tries.items():
        settings.write_text(saved.replace("sqlite:///replica.db", connect), "utf-8")
        output = bcdesk.run("check", cwd=project, code=1)
        require(expected in output and "does not know" not in output, f"the driver for {connect} loads", output)
    settings.write_text(saved, "utf-8")


def open_window(project: Path) -> None:
    with Program(HOME / "bcdesk-window.exe").start(str(project)) as process:
        opened = find_window(lambda title: title.startswith(project.name))
        opened.save_screenshot(pictures / "window.png")
        Program(installer).run("/S", "/AllUsers", code=IN_USE)
        require(
            __version__ in bcdesk.run("--version"), "an upgrade is refused while the window is open, and harms nothing"
        )
        opened.close()
        require(process.wait(60) == 0, "the window opens on the project, and closes")


def run_without_qt(folder: Path, project: Path) -> None:
    moved = folder / "bcdesk"
    # Windows would refuse this, had the demo's server loaded it.
    (moved / "bcdesk-files" / "PySide6" / "Qt6Core.dll").unlink()
    require(Program(moved / "bcdesk.exe").run("sync", cwd=project), "the portable copy syncs where Qt cannot load")
    with Program(moved / "bcdesk-window.exe").start() as process:
        box = find_window(lambda title: title == "bcdesk")
        box.save_screenshot(pictures / "no-qt.png")
        require("Server 2019" in box.text(), "and its window's launcher says why it cannot start", box.text())
        box.close()
        process.wait(60)


def upgrade() -> None:
    stale = HOME / "bcdesk-files" / "from-an-earlier-version.dll"
    stale.touch()
    install()
    require(not stale.exists(), "an upgrade leaves nothing of the earlier version")


def uninstall(folder: Path, hive: str) -> None:
    kept = folder / "a project" / "bcdesk.toml"
    kept.parent.mkdir()
    kept.touch()
    Program(folder / "uninstall.exe").run("/S")
    wait_until(lambda: not registry(hive, UNINSTALL, "DisplayName"))  # The uninstaller goes on in a copy of itself.
    require(list(folder.iterdir()) == [kept.parent] and kept.exists(), f"uninstalling {folder} leaves only a project")
    shutil.rmtree(folder)


def install_for_one_user(folder: Path) -> None:
    long_path = ";".join(rf"%USERPROFILE%\tool {number}" for number in range(100))
    before = registry("HKCU", "Environment", "Path")
    try:
        registry("HKCU", "Environment", "Path", long_path)
        Program(installer).run("/S", "/CurrentUser", "/AddToPath", unquoted=f"/D={folder}")
        require(
            __version__ in Program(folder / "bcdesk.exe").run("--version"), "it installs for one user, where /D says"
        )
        require(registry("HKCU", "Environment", "Path") == f"{long_path};{folder}", "a long PATH stays whole")
        uninstall(folder, "HKCU")
        require(registry("HKLM", UNINSTALL, "InstallLocation") == str(HOME), "the copy for all users is still listed")
        require(registry("HKCU", "Environment", "Path") == long_path, "the PATH is as it was")
    finally:
        registry("HKCU", "Environment", "Path", before)


def main() -> None:
    require(not HOME.exists(), f"{HOME} does not exist yet")
    path_before = registry("HKLM", ENVIRONMENT, "Path")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        scratch, project = Path(name), Path(name, "R&D (x86) Ærø")
        try:
            install()
            with serve_demo(scratch / "portable") as url:
                set_up(project, url)
                use_machine_store(project)
                replicate(project)
                run_agent_service(project)
                load_drivers(project)
                open_window(project)
                run_without_qt(scratch / "portable", project)
                upgrade()
                bcdesk.run("sync", cwd=project)
                bcdesk.run("secret", "--forget", cwd=project)
                report_and_mask(scratch / "Finance", url)
            find_manual()
            save_connector(scratch / "connector")
            refuse_to_replace_bccl(scratch / "BCCL")
            install_for_one_user(scratch / "my programs")
        finally:
            if (HOME / "uninstall.exe").exists():
                uninstall(HOME, "HKLM")
        require(not SHORTCUT.exists() and registry("HKLM", ENVIRONMENT, "Path") == path_before, "nothing else is left")
        require(query(project, "SELECT COUNT(*) FROM Customer"), "the project and its copy are untouched")
    print(f"The release check passed. Look at the pictures in {pictures}.")


main()
