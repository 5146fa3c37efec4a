"""Finding out that logs/ cannot be written, and telling that as one problem."""

import uuid
from contextlib import suppress
from dataclasses import replace

from bcdesk.files.paths import reason
from bcdesk.health.concerns import Concern, Health
from bcdesk.journal.files import UNWRITABLE
from bcdesk.project import Project

KEY = "logs"
_TRIAL_BYTES = 16_384
_CONSEQUENCES = (UNWRITABLE, "run.interrupted", "status.not_started", "status.behind")
"""What the status concludes from journals that are missing or cut short, and from runs that cannot start."""


def check(project: Project, health: Health) -> None:
    """Adds to `health` whether this account can write the folder. Only whoever alerts asks, since it writes a file."""
    health.checked.add(KEY)
    if cause := _why_unwritable(project):
        what = f"{project.logs} cannot be written: {cause}. Runs cannot keep their journals, and may not start."
        step = "Give the account that runs bcdesk the right to write that folder, and check the disk's free space."
        health.undecided.update(each.key for each in health.concerns if each.code in _CONSEQUENCES)
        others = [each for each in health.concerns if each.code not in _CONSEQUENCES]
        health.concerns = [Concern(UNWRITABLE, what, step, KEY), *others]
        # With no journals to go by, nothing shows that a run's failure is over.
        health.checked.discard("run")
    else:
        health.concerns = [replace(each, key=KEY) if each.code == UNWRITABLE else each for each in health.concerns]


def _why_unwritable(project: Project) -> str:
    trial = project.logs / f".bcdesk-{uuid.uuid4().hex[:12]}.tmp"
    try:
        project.logs.mkdir(exist_ok=True)
        with trial.open("wb") as file:
            file.write(b" " * _TRIAL_BYTES)
    except OSError as error:
        return reason(error)
    finally:
        with suppress(OSError):
            trial.unlink()
    return ""
