import pytest

from bcdesk.project import Project, Settings
from bcdesk.reporting.powerbi import write_project


@pytest.fixture
def write(tmp_path):
    """Writes the Power BI project of a bcdesk project that has this destination."""

    def write(connect="Server=db;Database=Books;Trusted_Connection=yes", schema="", force=False):
        source = {"url": "http://127.0.0.1/BC", "auth": "basic", "user": "reader"}
        destination = {"connect": connect} | ({"schema": schema} if schema else {})
        settings = Settings.model_validate({"source": source, "destination": destination})
        return write_project(Project(tmp_path / "project", settings), tmp_path / "out", force)

    return write
