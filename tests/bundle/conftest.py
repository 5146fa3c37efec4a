import pytest

from bcdesk.bundle.updating import update_bundle
from bcdesk.demo.project import write_project
from bcdesk.project import document
from tests.support.windows import programs, windows, wine  # noqa: F401


@pytest.fixture
def project(bc, tmp_path):
    """In a folder that is hard on a script."""
    return write_project(tmp_path / "R&D (x86) Ærø", bc.url, bc.companies[:1])


@pytest.fixture
def configure(project):
    """Saves the project with other sections, given as in bcdesk.toml."""

    def configure(source=None, **sections):
        values = project.settings.model_dump() | sections
        values["source"] |= source or {}
        return project.save(document.validate(values, "test"), overwrite=True)

    return configure


@pytest.fixture
def make_bundle(configure):
    return lambda **sections: update_bundle(configure(**sections))
