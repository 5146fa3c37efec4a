"""Fixtures for tests that install apps in the demo."""

import pytest

from bcdesk.al_apps import apps
from bcdesk.model.control import RunControl
from tests.support.compiler import package_of


@pytest.fixture
def bare_bc(monkeypatch, demo_type):
    """A sandbox without any of bcdesk's apps, whose deployments nobody has to wait for."""
    sleep = RunControl.sleep
    monkeypatch.setattr(RunControl, "sleep", lambda control, seconds: sleep(control, min(seconds, 0.001)))
    with demo_type(rows=200, connector=False, service_tasks=False, writer=False) as server:
        server.management(environmentType="Sandbox")
        yield server


@pytest.fixture
def release(tmp_path, monkeypatch):
    """Puts a compiled connector where a release has it, and gives its bytes."""
    content = package_of(apps.CONNECTOR.sources(), version=str(apps.CONNECTOR.version._replace(build=7)))
    (tmp_path / "release").mkdir()
    (tmp_path / "release" / apps.CONNECTOR.file_name).write_bytes(content)
    monkeypatch.setattr(apps, "release_folder", lambda: tmp_path / "release")
    return content
