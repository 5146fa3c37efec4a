"""The lines of `bcdesk check` on a project's exports. No export is written."""

from collections.abc import Iterator
from contextlib import ExitStack
from datetime import UTC, datetime

from bcdesk.bc.source import BusinessCentral
from bcdesk.journal.wording import counted
from bcdesk.model.checks import CheckLine
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, Cancelled, unwrap
from bcdesk.model.events import Event, Message
from bcdesk.model.names import join_first
from bcdesk.planning.exports import ExportFile, ExportPlanner
from bcdesk.project import ExportSettings, Project
from bcdesk.runs.exporting import file_options
from bcdesk.sinks import SINKS
from bcdesk.sinks.base import SinkRequest


def check_exports(project: Project, source: BusinessCentral) -> Iterator[CheckLine]:
    planner = ExportPlanner(project, source, datetime.now(UTC))
    for export in project.settings.exports:
        name = f"Export {export.name}"
        try:
            files = [unwrap(file) for file in planner.files(export)]
            warnings = dict.fromkeys(text for file in files for text in _try_file(project, source, export, file))
        except Cancelled:
            raise
        except BcdeskError as error:
            yield CheckLine.of(name, "failed", error.problem, error.exit_code)
        else:
            targets = join_first([file.plan.output for file in files], ", ", 3)
            detail = f"{files[0].plan.table} to {counted(len(files), 'file')}: {targets}"
            yield CheckLine(name, "warning" if warnings else "ok", detail, " ".join(warnings))


def _try_file(project: Project, source: BusinessCentral, export: ExportSettings, file: ExportFile) -> list[str]:
    """Opening a sink tests the mapping and the target, and a count tests the right to read. Returns the warnings."""
    events: list[Event] = []
    plan, control = file.plan, RunControl(events.append)
    request = SinkRequest(project, source, file.companies[0], plan, control, file_options(export), "", False)
    with ExitStack() as stack:
        layout = SINKS[export.file_format](request, stack).layout
    for company in file.companies:
        if plan.table.endpoint:
            source.endpoint_reader(company, layout, plan.view.text).count()
        else:
            source.table_reader(company, layout, plan.view.text).count([()])
    return [event.text for event in events if isinstance(event, Message) and event.level == "warning"]
