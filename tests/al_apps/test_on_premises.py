"""The script for a server on premises, run by PowerShell against stand-ins for BC's commands."""

import json
import os
import subprocess

import pytest

from bcdesk.al_apps.apps import CONNECTOR
from bcdesk.al_apps.manual_install import write_script
from bcdesk.al_apps.package import read_package
from bcdesk.demo.server import DemoServer
from bcdesk.project import Project, SourceSettings
from bcdesk.project.address import Address
from tests.support.compiler import package_of

HOSTILE = "O'Neil’s‘ $(throw 'expanded') `\"; exit 9 #Łó‚‛"

# Each case gives the versions that are published, and which of them is installed and has data.
SHELL = r"""
param($Script, $Cases, $Out)
function Get-NAVAppInfo {
    [CmdletBinding()] param($ServerInstance, $Name, $Publisher, $Tenant, [switch] $TenantSpecificProperties)
    foreach ($each in $global:published) {
        [pscustomobject] @{
            Version = [version] $each
            IsInstalled = $each -eq $global:case.installed
            ExtensionDataVersion = if ($global:case.data) { [version] $global:case.data }
        }
    }
}
function Publish-NAVApp {
    [CmdletBinding()] param($ServerInstance, $Path, [switch] $SkipVerification)
    # Like a module's command, this heeds only its own -ErrorAction.
    $ErrorActionPreference = $PSBoundParameters.ErrorAction ?? 'Continue'
    if ($global:case.refuses) { Write-Error 'No.' }
    $global:calls += , @('Publish-NAVApp', $ServerInstance, (Test-Path -LiteralPath $Path))
    $global:published += '2.0.0.5'
}
foreach ($command in 'Sync-NAVApp', 'Install-NAVApp', 'Start-NAVAppDataUpgrade') {
    Set-Item "function:$command" {
        [CmdletBinding()] param($ServerInstance, $Name, $Publisher, $Version, $Tenant)
        $global:calls += , @($MyInvocation.InvocationName, $ServerInstance, $Name, $Publisher, "$Version", $Tenant)
    }
}
$results = [ordered] @{}
foreach ($global:case in Get-Content -LiteralPath $Cases -Raw | ConvertFrom-Json) {
    $global:calls, $global:published = @(), @($global:case.published)
    try { $null = & $Script } catch { $global:calls += "$_" }
    $results[$global:case.name] = $global:calls
}
$results | ConvertTo-Json -Depth 5 -EscapeHandling EscapeNonAscii | Set-Content -LiteralPath $Out
"""
CASES = [
    {"name": "first", "published": []},
    {"name": "upgrade", "published": ["1.0.0.0"], "installed": "1.0.0.0", "data": "1.0.0.0"},
    {"name": "uninstalled", "published": [], "data": "1.0.0.0"},
    {"name": "interrupted", "published": ["1.0.0.0", "2.0.0.5"], "installed": "1.0.0.0", "data": "1.0.0.0"},
    {"name": "current", "published": ["2.0.0.5"], "installed": "2.0.0.5", "data": "2.0.0.5"},
    {"name": "newer", "published": ["2.0.0.10"], "installed": "2.0.0.10", "data": "2.0.0.10"},
    {"name": "refused", "published": [], "refuses": True},
]


def test_the_script_installs_or_upgrades_and_text_stays_text(tmp_path):
    shell = os.environ.get("BCDESK_PWSH") or pytest.skip("needs PowerShell in BCDESK_PWSH: see .ci/parsers")
    package = read_package(package_of(CONNECTOR.sources(), version="2.0.0.5", publisher=HOSTILE), "")
    address = Address("https", "bc.example", 7048, (f"{HOSTILE}\nexit 8",), f"tenant {HOSTILE}")
    script = write_script(tmp_path / "R&D's $x", package, address)
    (tmp_path / "shell.ps1").write_text(SHELL)
    (tmp_path / "cases.json").write_text(json.dumps(CASES))
    files = [tmp_path / "shell.ps1", script, tmp_path / "cases.json", tmp_path / "out.json"]
    subprocess.run([shell, "-NoProfile", "-NonInteractive", "-File", *files], check=True)

    publish = ["Publish-NAVApp", address.name, True]
    sync, install, upgrade = (
        [command, address.name, "bcdesk connector", HOSTILE, "2.0.0.5", address.server_tenant]
        for command in ("Sync-NAVApp", "Install-NAVApp", "Start-NAVAppDataUpgrade")
    )
    assert json.loads((tmp_path / "out.json").read_text()) == {
        "first": [publish, sync, install],
        "upgrade": [publish, sync, upgrade],
        "uninstalled": [publish, sync, upgrade],
        "interrupted": [sync, upgrade],
        "current": [],
        "newer": [],
        "refused": ["No."],
    }
    assert script.read_bytes().startswith(b"\xef\xbb\xbf")


@pytest.fixture
def server(project, monkeypatch):
    """The demo at an address of the form that a server on premises has."""
    with DemoServer(rows=200, connector=False, instance="BC260") as server:
        source = SourceSettings(url=f"{server.url}?tenant=north", auth="basic", user="demo")
        project.save(project.settings.model_copy(update={"source": source}))
        monkeypatch.setenv("BCDESK_SOURCE_SECRET", "demo")
        yield server


def test_install_writes_the_app_and_its_script_without_a_question(server, cli, project, release):
    result = cli("connector", "install", "--project", project.folder, "--json")
    done = json.loads(result.stdout)
    script = Project.open(project.folder).path("install/bcdesk_connector.ps1")
    assert (result.exit_code, done["status"], done["script"], server.uploads) == (0, "script", str(script), [])
    assert script.with_suffix(".app").read_bytes() == release
    assert all(text in script.read_text("utf-8") for text in ("= 'BC260'", "= 'north'", f"'{done['version']}'"))
    assert "give demo the permission set bcdesk Connector" in done["next_steps"][1]


def test_a_current_connector_is_only_tested(server, cli, project, release):
    app = {"id": CONNECTOR.id, "name": CONNECTOR.name, "publisher": "bcdesk", "version": str(CONNECTOR.version)}
    server.steps([{"do": "install_app", **app}])
    result = cli("connector", "install", "--project", project.folder)
    assert (result.exit_code, project.path("install").exists()) == (0, False)
    assert all(text in result.stdout for text in ("0 failed", "already installed"))


def test_whoever_runs_the_script_for_version_keys_is_told_of_the_lock(server, cli, project, fake_compiler, tmp_path):
    compiler = fake_compiler(tmp_path / "bin")
    result = cli("connector", "install", "--project", project.folder, "--version-keys", 17, "--compiler", compiler.path)
    assert result.exit_code == 0, result.output
    assert "outside working hours" in result.stdout
    assert "so that its keys are kept" in result.stdout
