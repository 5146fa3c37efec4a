"""Waits for a deployment to appear and to end. All of it only reads."""

import time
from collections.abc import Callable, Iterator, Sequence

from bcdesk.al_apps.apps import App
from bcdesk.al_apps.online.api import Api, Deployment
from bcdesk.al_apps.package import Package
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, Cancelled
from bcdesk.model.remedies import Remedy

FIRST_PAUSE = 0.5
LONGEST_PAUSE = 10.0
LOOKS_AFTER_LOST_REPLY = 8

_ENDED = ("succeeded", "failed")
_TOLERATED_ERRORS = 5
"""In a row. An environment may stop answering for a moment while an app is installed."""


def pauses(control: RunControl) -> Iterator[None]:
    """Yields at once, and then after ever longer pauses."""
    pause = FIRST_PAUSE
    while True:
        yield
        control.sleep(pause)
        pause = min(2 * pause, LONGEST_PAUSE)


class Follower:
    def __init__(self, api: Api, control: RunControl, say: Callable[[str], object], minutes: float) -> None:
        self._api = api
        self._control = control
        self._say = say
        self._started = time.monotonic()
        self._minutes = minutes
        self._errors = 0

    def find(self, package: Package, earlier: Sequence[Deployment], lost: BcdeskError | None = None) -> Deployment:
        """The deployment that an upload has started. `lost` is why the upload's own reply did not say so."""
        known = {each.id for each in earlier}
        for look, _ in enumerate(pauses(self._control), 1):
            try:
                listed = self._api.deployments(package.app)
            except BcdeskError as error:
                self._tolerate(error, package.app)
                continue
            self._errors = 0
            for each in listed:
                if each.version == package.version and each.id not in known:
                    return each
            if lost and look >= LOOKS_AFTER_LOST_REPLY:
                raise BcdeskError(
                    "connector.upload_unconfirmed",
                    f"The upload of {package} was not confirmed, and no deployment of it has appeared. {lost.what}",
                    "Run again. That first looks whether this upload has arrived after all.",
                )
            self._require_time(package.app)
        raise AssertionError

    def until_ended(self, app: App, deployment: Deployment) -> Deployment:
        reported_minutes = 0
        for _ in pauses(self._control):
            try:
                if deployment.state not in _ENDED:
                    deployment = self._api.refreshed(app, deployment)
                    self._errors = 0
            except BcdeskError as error:
                self._tolerate(error, app)
            if deployment.state in _ENDED:
                break
            self._require_time(app)
            if (minutes := int(self._elapsed_minutes())) > reported_minutes:
                reported_minutes = minutes
                self._say(f"After {minutes} min, the deployment's status is {deployment.state}.")
        return deployment

    def _elapsed_minutes(self) -> float:
        return (time.monotonic() - self._started) / 60

    def _require_time(self, app: App) -> None:
        if self._elapsed_minutes() >= self._minutes:
            raise self._still_going(f"The deployment of {app.name} has not ended within {self._minutes:g} min.")

    def _tolerate(self, error: BcdeskError, app: App) -> None:
        if isinstance(error, Cancelled):
            raise error
        self._errors += 1
        if self._errors > _TOLERATED_ERRORS:
            raise self._still_going(f"The deployment of {app.name} cannot be followed. {error.what}")

    def _still_going(self, what: str) -> BcdeskError:
        next_step = Remedy.KEEP_FOLLOWING.of(self._api.where_to_look)
        return BcdeskError("connector.deployment_pending", what, next_step)
