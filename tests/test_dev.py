"""dev.py's decisions. The programs that it calls are replaced, so nothing is installed."""

import importlib.util
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
FILES = ("dev.py", "pyproject.toml", "requirements.lock")


@pytest.fixture
def dev(tmp_path):
    for name in FILES:
        shutil.copy(ROOT / name, tmp_path)
    specification = importlib.util.spec_from_file_location("dev", tmp_path / "dev.py")
    dev = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(dev)
    dev.SCRIPTS.mkdir(parents=True)
    Path(dev.PYTHON).touch()
    dev.calls = []
    dev.succeeds = lambda *command, **_: not dev.calls.append(" ".join(command))
    return dev


def installs(dev, with_tools=False):
    dev.calls.clear()
    dev.install_python_packages(with_tools)
    return [call for call in dev.calls if "pip install" in call]


def test_packages_are_installed_once_and_the_tools_only_for_who_needs_them(dev):
    assert "--constraint requirements.lock" in installs(dev)[0]
    assert installs(dev) == []
    assert "--requirement requirements.lock" in installs(dev, with_tools=True)[0]
    assert installs(dev, with_tools=True) == installs(dev) == dev.calls == []


@pytest.mark.parametrize("name", FILES[1:])
def test_a_changed_requirement_is_installed(dev, name):
    installs(dev)
    (dev.ROOT / name).write_text("changed")
    assert len(installs(dev)) == 1


def test_an_installation_that_did_not_finish_is_redone_whole(dev):
    working, dev.succeeds = dev.succeeds, lambda *command, **_: "install" not in command
    with pytest.raises(SystemExit, match="pip could not install"):
        installs(dev)
    dev.succeeds = working
    assert "--force-reinstall" in installs(dev)[0]


@pytest.mark.parametrize("user", [0, 1000])
def test_root_installs_what_is_missing_and_anyone_else_is_told_how(dev, capsys, user):
    listing = "installed libglib2.0-0t64 libglib2.0-0 (= 2.80), other\nconfig-files libodbc2 \ninstalled libgl1 \n"
    dev.shutil = SimpleNamespace(which=str)
    dev.subprocess = SimpleNamespace(run=lambda *_, **__: SimpleNamespace(stdout=listing))
    dev.os = SimpleNamespace(geteuid=lambda: user)
    dev.sys = SimpleNamespace(platform="linux", stderr=dev.sys.stderr, version_info=(3, 11))
    dev.install_system_packages(["libgl1", "libglib2.0-0", "libodbc2", "libegl1"])
    command = "apt-get install --yes --no-install-recommends libodbc2 libegl1"
    assert any(call.startswith(command) for call in dev.calls) == (user == 0)
    assert (f"sudo {command}" in capsys.readouterr().err) == (user != 0)


def test_lint_runs_every_check_and_fails_if_one_does(dev):
    installs(dev, with_tools=True)
    dev.install_system_packages = lambda wanted: None
    dev.succeeds = lambda *command: dev.calls.append(Path(command[-1]).name) or "format" not in command
    assert dev.main(["lint"]) == 1
    assert dev.calls[-2:] == ["--strict", "lint-imports"]


def test_docs_runs_the_generator_of_the_reference(dev):
    installs(dev, with_tools=False)
    dev.install_system_packages = lambda wanted: None
    dev.succeeds = lambda *command: dev.calls.append(command[1:]) or True
    assert dev.main(["docs"]) == 0
    assert dev.calls[-1] == ("-m", "tests.cli.reference")


def test_an_old_python_is_told_which_one_is_needed():
    code = "import runpy, sys; sys.version_info = (3, 9, 2); runpy.run_path('dev.py')"
    result = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert result.stderr.startswith("bcdesk needs Python 3.11 or later, and this is 3.9.")


def test_an_unknown_job_lists_the_known_ones(dev, capsys):
    assert dev.main(["tests"]) == 2
    assert "python dev.py test" in capsys.readouterr().err


def test_the_pins_satisfy_every_requirement_and_hold_no_address():
    text = (ROOT / "requirements.lock").read_text()
    pins = [Requirement(line) for line in text.splitlines() if not line.startswith("#")]
    assert "://" not in text
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    groups = [
        settings["project"]["dependencies"],
        *settings["project"]["optional-dependencies"].values(),
        settings["dependency-groups"]["dev"],
    ]
    for wanted in (Requirement(line) for group in groups for line in group):
        pinned = [str(pin.specifier).removeprefix("==") for pin in pins if pin.name == canonicalize_name(wanted.name)]
        assert pinned, f"{wanted} is not pinned: run `python dev.py pin`"
        assert all(version in wanted.specifier for version in pinned), f"{wanted}: run `python dev.py pin`"
