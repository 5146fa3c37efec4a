"""The command line. Commands are thin, and import the engine only when they run, so that starting stays quick."""

import sys
from typing import Any

import click

from bcdesk import __version__
from bcdesk.cli import (
    agent,
    bccl,
    browse,
    bundle,
    connector,
    demo,
    dimensions,
    drift,
    maintenance,
    masks,
    monitoring,
    profile,
    reconcile,
    reports,
    runs,
    schedule,
    setup,
    signin,
    tasks,
    trust,
    verification,
    window,
)
from bcdesk.cli.common import print_error, stopped_by_signals
from bcdesk.cli.memory import import_engine, tune_memory
from bcdesk.cli.output import use_utf8
from bcdesk.model.errors import BcdeskError, Cancelled, as_bcdesk_error


class _Commands(click.Group):
    """Whatever error ends a command becomes one message and an exit code, never a traceback."""

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except (KeyboardInterrupt, click.Abort):
            error: BcdeskError = Cancelled()
        except Exception as caught:
            error = as_bcdesk_error(caught)
        print_error(context, error)
        raise click.exceptions.Exit(error.exit_code)


@click.group(cls=_Commands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="bcdesk")
@click.pass_context
def bcdesk(context: click.Context) -> None:
    """Copy Microsoft Dynamics 365 Business Central into SQL. With no command, open the window."""
    if context.invoked_subcommand is None:
        context.invoke(window.gui)
    elif context.invoked_subcommand in ("load", "sync", "verify") and not {"-h", "--help"}.intersection(sys.argv):
        with stopped_by_signals() as stop:
            import_engine()
        if stop.is_set():
            raise Cancelled


for command in (
    window.gui,
    demo.demo,
    setup.init,
    profile.profile,
    setup.secret,
    trust.trust,
    signin.signin,
    signin.environments,
    setup.check,
    browse.tables,
    browse.fields,
    browse.mapping,
    dimensions.dimensions,
    masks.mask,
    setup.ddl,
    runs.load,
    runs.sync,
    runs.export,
    reports.reports,
    verification.verify,
    drift.drift,
    verification.trace,
    verification.find,
    reconcile.reconcile,
    runs.cancel,
    monitoring.status,
    monitoring.logcheck,
    monitoring.alerts,
    monitoring.push,
    monitoring.fleet,
    maintenance.purge,
    maintenance.erase,
    maintenance.leftovers,
    maintenance.after,
    maintenance.support,
    schedule.schedule,
    bundle.bundle,
    tasks.tasks,
    agent.agent,
    bundle.checklist,
    bccl.import_scripts,
    connector.connector,
):
    bcdesk.add_command(command)


def main() -> None:
    use_utf8()
    tune_memory()
    if bccl.is_bccl_line(sys.argv[1:]):
        sys.exit(bccl.run_line(sys.argv[1:]))
    # On Windows click would expand wildcards, and a filter such as A* must stay as it is.
    bcdesk(prog_name="bcdesk", windows_expand_args=False)
