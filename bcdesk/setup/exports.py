"""Adding, changing and removing an export, with the schedules that name it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bcdesk.destinations.exports.names import default_mapping
from bcdesk.mapping import sql_name
from bcdesk.model.names import avoid_device_name, is_among, numbered_names, same_name
from bcdesk.model.tables import Table
from bcdesk.project import ExportSettings, Settings, document


def with_export(settings: Settings, old: ExportSettings | None, values: Mapping[str, Any]) -> Settings:
    """Makes an export of `values`, in the place of `old` or at the end. Schedules follow a change of its name."""
    new = document.validate_export(values)
    exports = [new if export == old else export for export in settings.exports] if old else [*settings.exports, new]
    schedules = [
        schedule.model_copy(
            update={
                "exports": tuple(new.name if old and same_name(name, old.name) else name for name in schedule.exports)
            }
        )
        for schedule in settings.schedules
    ]
    return document.validate(dict(settings) | {"exports": exports, "schedules": schedules}, "The project")


def without_export(settings: Settings, old: ExportSettings) -> Settings:
    """A schedule that wrote nothing else goes with it, because one that names no export would write them all."""
    exports, schedules = tuple(export for export in settings.exports if export != old), []
    for schedule in settings.schedules:
        names = tuple(name for name in schedule.exports if not is_among(name, [old.name]))
        if schedule.command != "export" or names or (exports and not schedule.exports):
            schedules.append(schedule.model_copy(update={"exports": names}))
    return settings.model_copy(update={"exports": exports, "schedules": tuple(schedules)})


def suggested_file(table_name: str, file_format: str) -> str:
    return f"out/{avoid_device_name(sql_name(table_name))}.{file_format}"


def new_mapping_file(folder: Path, table: Table, purpose: str) -> Path:
    """Writes a mapping with the columns that an export has by default, under a name that is still free."""
    paths = (
        folder / "mapping" / f"{name}.mapping.json" for name in numbered_names(f"{sql_name(table.name)}_{purpose}")
    )
    path = next(path for path in paths if not path.exists())
    default_mapping(table).write(path)
    return path
