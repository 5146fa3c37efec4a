"""The journal that every run keeps, whether a project's command or a BCCL line has started it."""

import os
import socket
import threading
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from bcdesk.journal import FORMAT_VERSION, JournalWriter, RunFiles
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, Cancelled, ExitCode, unexpected_error
from bcdesk.model.events import EventHandler, Message, RunFinished, RunStarted
from bcdesk.model.limits import RunLimits


@contextmanager
def journaled_run(
    files: RunFiles,
    command: str,
    listeners: Iterable[EventHandler],
    stop: threading.Event,
    limits: RunLimits,
    schedule: str = "",
    repair: bool = False,
) -> Iterator[RunControl]:
    """Records the run's start, and its end if the block raises. Otherwise the block reports `RunFinished` itself."""
    with JournalWriter(files, stop, listeners) as journal:
        control = RunControl(journal.record, stop, limits)
        host = socket.gethostname()
        control.report(RunStarted(FORMAT_VERSION, files.run, command, host, os.getpid(), schedule, repair))
        try:
            yield control
        except Cancelled:
            control.report(RunFinished("cancelled", ExitCode.CANCELLED))
            raise
        except Exception as caught:
            error = journal_if_unexpected(caught, control)
            control.report(RunFinished("failed", error.exit_code, error.problem))
            raise error from None


def journal_if_unexpected(error: Exception, control: RunControl) -> BcdeskError:
    """Returns the error as bcdesk's own kind. Any other leaves its traceback in the journal, and nowhere else."""
    if isinstance(error, BcdeskError):
        return error
    detail = "".join(traceback.format_exception(error))
    control.report(Message("info", "The details of an unexpected error follow.", detail))
    return unexpected_error(error)
