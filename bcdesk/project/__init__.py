"""A customer's folder: bcdesk.toml, and the secrets that belong to it but are kept elsewhere."""

from bcdesk.project.exports import ExportSettings
from bcdesk.project.folder import FILE_NAME, Project
from bcdesk.project.schedules import ScheduleSettings
from bcdesk.project.settings import BundleSettings, DestinationSettings, Settings, SourceSettings, TableSettings

__all__ = [
    "FILE_NAME",
    "BundleSettings",
    "DestinationSettings",
    "ExportSettings",
    "Project",
    "ScheduleSettings",
    "Settings",
    "SourceSettings",
    "TableSettings",
]
