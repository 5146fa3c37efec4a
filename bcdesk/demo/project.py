"""The ready-made project that points at the demo."""

from collections.abc import Sequence
from pathlib import Path

from platformdirs import user_data_path

from bcdesk.model.errors import InputError
from bcdesk.project import FILE_NAME, DestinationSettings, Project, Settings, SourceSettings, TableSettings

# Each output is filled from its table through the connector, or else from its endpoint.
_OUTPUTS = (
    ("GL_Account", 15, "api/v2.0/accounts"),
    ("GL_Entry", 17, "api/v2.0/generalLedgerEntries"),
    ("Customer", 18, "api/v2.0/customers"),
    ("Cust_Ledger_Entry", 21, "api/microsoft/reportsFinance/beta/customerLedgerEntries"),
    ("Vendor", 23, "api/v2.0/vendors"),
    ("Item", 27, "api/v2.0/items"),
)


def default_folder() -> Path:
    return user_data_path("bcdesk", appauthor=False) / "demo"


def require_demo_or_empty(place: Path) -> Project | None:
    """Returns the folder's demo project, if it has one. A customer's project must never be pointed at the demo."""
    folder = Project.folder_of(place)
    project = Project.open(folder) if (folder / FILE_NAME).exists() else None
    if project and not project.settings.source.demo:
        raise InputError("project.exists", f"{folder} holds a project that is not a demo.", "Choose another folder.")
    return project


def write_project(place: Path, url: str, companies: Sequence[str], connector: bool = True) -> Project:
    """An earlier demo project keeps its edits, and only learns the new address."""
    if project := require_demo_or_empty(place):
        return project.save(project.settings.with_source(url=url))
    tables = [TableSettings(table=number, output=output) for output, number, _ in _OUTPUTS]
    endpoints = [TableSettings(endpoint=path, output=output) for output, _, path in _OUTPUTS]
    settings = Settings(
        name="CRONUS demo",
        source=SourceSettings(url=url, auth="basic", user="demo", companies=tuple(companies), demo=True),
        destination=DestinationSettings(connect="sqlite:///replica.db"),
        tables=tuple(tables if connector else endpoints),
    )
    return Project.create(place, settings)
