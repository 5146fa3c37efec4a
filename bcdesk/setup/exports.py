"""Adding, changing and removing an export, with the schedules that name it."""

from collections.abc import Mapping
from typing import Any

from bcdesk.model.names import is_among, same_name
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
