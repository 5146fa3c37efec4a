from dataclasses import dataclass

import pytest

from bcdesk.bccl import batch_words
from bcdesk.cli.bccl import run_line
from bcdesk.mapping import MappingFile
from bcdesk.model.limits import RunLimits
from bcdesk.planning.connect import open_source


@dataclass
class Result:
    exit_code: int
    out: str
    err: str


@pytest.fixture
def bccl(capsys):
    """Runs a line as it stands in a script, after the program's name."""

    def run(text, expect=0, **limits):
        capsys.readouterr()
        result = Result(run_line(batch_words.arguments(text), RunLimits(**limits)), *capsys.readouterr())
        assert result.exit_code == expect, result
        return result

    return run


@pytest.fixture
def here(site, monkeypatch):
    """The current folder is a project's, and holds the mappings that the manuals name."""
    monkeypatch.chdir(site.project.folder)
    site.copy()
    with open_source(site.project) as source:
        company = source.companies()[0]
        for number, name in {18: "customer.json", 23: "vendor.json", 27: "item.json"}.items():
            MappingFile.for_table(source.table(company, number), [1, 2, 3]).write(site.project.path(name))
    return site
