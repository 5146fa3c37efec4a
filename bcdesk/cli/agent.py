"""bcdesk agent."""

import json
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bcdesk.cli.common import exit_with, open_project, project_options, read_secret, stopped_by_signals
from bcdesk.cli.output import echo, print_json, print_result, print_table, print_warnings
from bcdesk.model.errors import BcdeskError, ExitCode, as_bcdesk_error

if TYPE_CHECKING:
    from bcdesk.journal.agent import ScheduleState
    from bcdesk.model.events import Level


@click.group(invoke_without_command=True)
@click.option("--service", default="", hidden=True)
@project_options
@click.pass_context
def agent(context: click.Context, service: str, folder: Path, as_json: bool) -> None:
    """Run the schedules, and Business Central's service tasks, until stopped."""
    if context.invoked_subcommand:
        # The options may also stand before the subcommand.
        context.default_map = {context.invoked_subcommand: {"folder": folder, "as_json": as_json}}
    elif service and sys.platform == "win32":
        from bcdesk.agent.windows_scm import serve

        serve(service, lambda stop: _run_as_service(folder, stop))
    else:
        with stopped_by_signals() as stop:
            from bcdesk.agent.log import log_line
            from bcdesk.agent.loop import run_agent

            def print_line(level: "Level", text: str) -> None:
                entry = {"at": time.time(), "level": level, "text": text}
                click.echo(json.dumps(entry) if as_json else log_line(level, text))

            run_agent(folder, stop, print_line)


def _run_as_service(folder: Path, stop: threading.Event) -> int:
    """Windows has had its answer by now, so loading the engine may take its time. Nobody sees what is printed."""
    try:
        from bcdesk.agent.loop import run_agent

        run_agent(folder, stop)
    except Exception as caught:
        from bcdesk.health.alerts import event_log

        error = as_bcdesk_error(caught)
        with suppress(BcdeskError):
            event_log.write("failed", f"The agent for {folder} has ended. {error}")
        return error.exit_code
    return ExitCode.DONE


@agent.command()
@project_options
def status(folder: Path, as_json: bool) -> None:
    """Show what the agent is doing. Exits with 3 unless it runs and all is well."""
    from bcdesk.agent.overview import agent_overview
    from bcdesk.project import Project

    overview = agent_overview(Project.existing_folder(folder))
    state = overview.state
    if as_json:
        print_json({"healthy": overview.is_healthy, "service": overview.service, "agent": state})
    else:
        echo("\n".join([overview.summary, *map(str, overview.problems)]))
        if state.is_alive and state.schedules:
            click.echo()
            print_table(["Schedule", "Next run", "Last run", "Result"], map(_schedule_cells, state.schedules))
        if state.tasks:
            click.echo()
            cells = ([task.action.capitalize(), task.table, task.message] for task in state.tasks)
            print_table(["Task from BC", "Table", "Progress"], cells)
    exit_with(ExitCode.DONE if overview.is_healthy else ExitCode.DIFFERENT)


def _schedule_cells(schedule: "ScheduleState") -> list[str]:
    from bcdesk.health.agent import local_time_text
    from bcdesk.journal.wording import STATUS_WORDS

    next_run = "Running" if schedule.running else local_time_text(schedule.next_at)
    return [schedule.name, next_run, local_time_text(schedule.last_at), STATUS_WORDS.get(schedule.last_status, "")]


@agent.command()
@project_options
def start(folder: Path, as_json: bool) -> None:
    """Start the agent's service, or if there is none, an agent in the background that lasts until you log off."""
    from bcdesk.agent import service
    from bcdesk.health.agent import describe_agent
    from bcdesk.model.control import RunControl

    state = service.start(open_project(folder), RunControl())
    print_result(as_json, {"agent": state}, describe_agent(state))


@agent.command()
@project_options
def stop(folder: Path, as_json: bool) -> None:
    """Stop the agent, and wait for that. A service starts again with the machine."""
    from bcdesk.agent.control import stop_agent
    from bcdesk.model.control import RunControl
    from bcdesk.project import Project

    was_running = stop_agent(Project.existing_folder(folder), RunControl())
    print_result(as_json, {"stopped": was_running}, "The agent has stopped." if was_running else "No agent is running.")


@agent.command()
@project_options
def install(folder: Path, as_json: bool) -> None:
    """Install and start the agent as a Windows service or a systemd unit.

    Passwords are asked for, or read from standard input, one on each line.
    """
    from bcdesk.agent import service
    from bcdesk.model.control import RunControl

    installed = service.install(open_project(folder), read_secret, RunControl())
    installed.warnings = list(map(str, installed.warnings))
    if as_json:
        print_json(installed)
    else:
        print_warnings(installed.warnings)
        echo(f"{installed.name} is running as {installed.account}. See its state with `bcdesk agent status`.")


@agent.command()
@project_options
def remove(folder: Path, as_json: bool) -> None:
    """Stop and remove the agent's service. The project stays, and need no longer exist."""
    from bcdesk.agent import service
    from bcdesk.model.control import RunControl
    from bcdesk.project import Project

    name = service.remove(Project.folder_of(folder), RunControl())
    print_result(as_json, {"removed": name}, f"Removed {name}." if name else "This folder has no service.")
