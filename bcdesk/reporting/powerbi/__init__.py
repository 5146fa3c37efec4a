"""A Power BI project over the `rpt_` views: a semantic model in TMDL, and a report in PBIR."""

import json
import uuid
from dataclasses import dataclass
from pathlib import Path

from bcdesk.model.remedies import Remedy, Wording, sentences
from bcdesk.project import Project
from bcdesk.reporting.powerbi.folder import write_files
from bcdesk.reporting.powerbi.pages import PAGES
from bcdesk.reporting.powerbi.pbir import Json, report_files, schema
from bcdesk.reporting.powerbi.queries import Source, source_of
from bcdesk.reporting.powerbi.star import build_model
from bcdesk.reporting.powerbi.tmdl import model_files

NAME = "Business Central"
_REPORT, _MODEL = f"{NAME}.Report", f"{NAME}.SemanticModel"
_NO_VIEWS = sentences("The project has no report views yet, so a refresh would fail.", Remedy.UPDATE_VIEWS)


@dataclass(frozen=True)
class WrittenProject:
    path: Path
    """The .pbip file, which Power BI Desktop opens."""
    notes: tuple[Wording, ...]
    """What the user must do before a refresh can work."""
    backup: Path | None
    """Where a project that had been changed was moved."""


def write_project(project: Project, folder: Path, force: bool = False) -> WrittenProject:
    """Connects to nothing. If the folder's project was changed, this raises `powerbi.edited` unless `force` is set."""
    source = source_of(project)
    files = {name: text.encode() for name, text in _files(project.name, source).items()}
    backup = write_files(folder, files, force)
    notes = source.notes if project.settings.reports.enabled else (_NO_VIEWS, *source.notes)
    return WrittenProject(folder / f"{NAME}.pbip", notes, backup)


def _files(project_name: str, source: Source) -> dict[str, str]:
    documents = {
        f"{NAME}.pbip": schema("pbip/pbipProperties/1.0.0")
        | {"version": "1.0", "artifacts": [{"report": {"path": _REPORT}}]},
        f"{_MODEL}/.platform": _platform("SemanticModel", project_name),
        f"{_MODEL}/definition.pbism": schema("item/semanticModel/definitionProperties/1.0.0") | {"version": "4.2"},
        f"{_REPORT}/.platform": _platform("Report", project_name),
        f"{_REPORT}/definition.pbir": schema("item/report/definitionProperties/2.0.0")
        | {"version": "4.0", "datasetReference": {"byPath": {"path": f"../{_MODEL}"}}},
    }
    documents |= {f"{_REPORT}/{name}": document for name, document in report_files(PAGES).items()}
    texts = {name: json.dumps(document, indent=2) + "\n" for name, document in documents.items()}
    return texts | {f"{_MODEL}/definition/{name}": text for name, text in model_files(build_model(), source).items()}


def _platform(kind: str, project_name: str) -> Json:
    """The id is derived from the project's name, so that writing again gives the same file."""
    logical_id = uuid.uuid5(uuid.NAMESPACE_URL, f"bcdesk:{kind}:{project_name!a}")
    return schema("gitIntegration/platformProperties/2.0.0") | {
        "metadata": {"type": kind, "displayName": NAME},
        "config": {"version": "2.0", "logicalId": str(logical_id)},
    }
