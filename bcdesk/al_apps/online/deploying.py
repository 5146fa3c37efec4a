"""Uploads an app through the first API that lets this account in, and waits for its deployment to end."""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from bcdesk.al_apps.apps import AlApp, Version
from bcdesk.al_apps.candidates import Candidate
from bcdesk.al_apps.online.api import ChangeUnconfirmed, Deployment, ManagementApi, RequestRefused
from bcdesk.al_apps.online.consent import Consent
from bcdesk.al_apps.package import AppPackage
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, Cancelled
from bcdesk.model.remedies import Remedy, Wording, sentences

_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 10.0
_ATTEMPTS_AFTER_LOST_REPLY = 8

_FINAL_STATES = ("succeeded", "failed")
_TOLERATED_ERRORS = 5
"""This many errors in a row are ignored, because an environment may stop answering while an app is installed."""

_NO_SUCH_API = (401, 404, 405)


def polling_attempts(control: RunControl) -> Iterator[int]:
    """Yields 1 at once, and each further number after a longer pause."""
    pause = _FIRST_PAUSE
    for attempt in itertools.count(1):
        yield attempt
        control.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE)


class _DeploymentPoller:
    """Waits for a deployment to appear and to end. It only reads."""

    def __init__(self, api: ManagementApi, control: RunControl, log: Callable[[str], object], minutes: float) -> None:
        self._api = api
        self._control = control
        self._log = log
        self._started = time.monotonic()
        self._wait_minutes = minutes
        self._errors = 0

    def find_started(
        self, package: AppPackage, earlier: Sequence[Deployment], lost_reply: BcdeskError | None = None
    ) -> Deployment:
        """Waits for the deployment that an upload has started. `lost_reply` is the error if its reply was lost."""
        earlier_ids = {deployment.id for deployment in earlier}
        for attempt in polling_attempts(self._control):
            try:
                listed = self._api.deployments(package.app)
            except BcdeskError as error:
                self._count_error(error, package.app)
                continue
            self._errors = 0
            for deployment in listed:
                if deployment.version == package.version and deployment.id not in earlier_ids:
                    return deployment
            if lost_reply and attempt >= _ATTEMPTS_AFTER_LOST_REPLY:
                what = f"The upload of {package} was not confirmed, and no deployment of it has appeared."
                next_step = "Run again. That first looks whether this upload has arrived after all."
                raise BcdeskError("connector.upload_unconfirmed", f"{what} {lost_reply.what}", next_step)
            self._check_time_limit(package.app)
        raise AssertionError("polling_attempts never ends")

    def wait_for_end(self, app: AlApp, deployment: Deployment) -> Deployment:
        reported_minutes = 0
        for _ in polling_attempts(self._control):
            try:
                if deployment.state not in _FINAL_STATES:
                    deployment = self._api.refresh(app, deployment)
                    self._errors = 0
            except BcdeskError as error:
                self._count_error(error, app)
            if deployment.state in _FINAL_STATES:
                break
            self._check_time_limit(app)
            minutes = int(self._elapsed_minutes())
            if minutes > reported_minutes:
                reported_minutes = minutes
                self._log(f"After {minutes} min, the deployment's status is {deployment.state}.")
        return deployment

    def _elapsed_minutes(self) -> float:
        return (time.monotonic() - self._started) / 60

    def _check_time_limit(self, app: AlApp) -> None:
        if self._elapsed_minutes() >= self._wait_minutes:
            raise self._pending_error(f"The deployment of {app.name} has not ended within {self._wait_minutes:g} min.")

    def _count_error(self, error: BcdeskError, app: AlApp) -> None:
        if isinstance(error, Cancelled):
            raise error
        self._errors += 1
        if self._errors > _TOLERATED_ERRORS:
            raise self._pending_error(f"The deployment of {app.name} cannot be followed. {error.what}")

    def _pending_error(self, what: str) -> BcdeskError:
        next_step = Remedy.KEEP_FOLLOWING.of(self._api.status_page)
        return BcdeskError("connector.deployment_pending", what, next_step)


@dataclass(frozen=True)
class DeploymentResult:
    version: Version
    earlier_version: Version | None
    api: ManagementApi | None
    """This is None if the app was already current."""


class _AccessDenied(Exception):
    """The API has done nothing, and another may be tried."""

    def __init__(self, refusal: RequestRefused) -> None:
        self.refusal = refusal


@dataclass
class Deployer:
    candidate: Candidate
    environment: str
    consent: Consent
    control: RunControl
    log: Callable[[str], object]
    wait_minutes: float

    def deploy(self, apis: Sequence[ManagementApi]) -> DeploymentResult:
        refusals = []
        for api in self._order_apis(apis):
            try:
                return self._deploy_through(api)
            except _AccessDenied as denied:
                refusals.append((api, denied.refusal))
        raise self._no_access_error(refusals)

    def _order_apis(self, apis: Sequence[ManagementApi]) -> list[ManagementApi]:
        """An API may list only its own deployments, so one that is running is followed where it was started."""
        preferred, *others = apis
        busy = [api for api in others if self._is_deploying(api)]
        return [*busy, preferred, *(api for api in others if api not in busy)]

    def _is_deploying(self, api: ManagementApi) -> bool:
        """An API that cannot be asked counts as idle, since the preferred one may work without it."""
        app = self.candidate.app
        try:
            newest = next(iter(api.deployments(app)), None)
            if newest is None or newest.state != "running" or newest.version is None:
                return False
            installed = api.installed_version(app)
        except Cancelled:
            raise
        except BcdeskError:
            return False
        # An entry that was never closed must not hold up the versions after it.
        return installed is None or installed < newest.version

    def _deploy_through(self, api: ManagementApi) -> DeploymentResult:
        app = self.candidate.app
        try:
            # In this order, a deployment that ends between the two requests shows in one of them.
            earlier = api.deployments(app)
            installed_before = api.installed_version(app)
        except RequestRefused as refusal:
            raise _AccessDenied(refusal) from None

        installed = installed_before
        if earlier and earlier[0].state == "running":
            self.log(f"A deployment of {app.name} is already running. Waiting for it to end.")
            ended = self._new_poller(api).wait_for_end(app, earlier[0])
            if ended.state == "failed":
                raise self._failure_error(api, ended, installed_before)
            installed = ended.version or api.installed_version(app)
        if installed and self.candidate.is_satisfied_by(installed):
            return DeploymentResult(installed, installed_before, None if installed == installed_before else api)

        used = [version for version in (installed, *(deployment.version for deployment in earlier)) if version]
        self.candidate.prepare(installed, used)
        self.consent.require_for_upload(api, self.candidate, installed)
        package = self.candidate.package(used)
        self.log(f"Uploading {package} to {self.environment} through {api.name}.")
        poller = self._new_poller(api)
        deployment = self._upload(api, package, earlier, poller)
        self.log("Business Central is deploying it, which takes some minutes and goes on if you stop bcdesk.")
        ended = poller.wait_for_end(app, deployment)
        if ended.state == "failed":
            raise self._failure_error(api, ended, installed)
        return DeploymentResult(package.version, installed, api)

    def _new_poller(self, api: ManagementApi) -> _DeploymentPoller:
        return _DeploymentPoller(api, self.control, self.log, self.wait_minutes)

    def _upload(
        self, api: ManagementApi, package: AppPackage, earlier: Sequence[Deployment], poller: _DeploymentPoller
    ) -> Deployment:
        try:
            return api.upload(package) or poller.find_started(package, earlier)
        except ChangeUnconfirmed as lost_reply:
            self.log("The upload was not confirmed. Looking whether it has arrived.")
            return poller.find_started(package, earlier, lost_reply)
        except RequestRefused as refusal:
            if refusal.lacks_permission or refusal.status in _NO_SUCH_API:
                raise _AccessDenied(refusal) from None
            what = f"Business Central refused {package}, and nothing was installed. {refusal.explanation}"
            raise BcdeskError("connector.upload_refused", what, self._retry_advice()) from None

    def _failure_error(self, api: ManagementApi, deployment: Deployment, installed: Version | None) -> BcdeskError:
        outcome = f"version {installed} stays installed" if installed else "nothing was installed"
        return BcdeskError(
            "connector.deployment_failed",
            f"The deployment of {self.candidate.app.name} to {self.environment} failed, and {outcome}. "
            f"{deployment.explanation}",
            sentences(f"For details, see {api.status_page}.", self._retry_advice()),
        )

    def _retry_advice(self) -> Wording:
        return sentences(Remedy.INSTALL_AGAIN, self.candidate.retry_advice())

    def _no_access_error(self, refusals: Sequence[tuple[ManagementApi, RequestRefused]]) -> BcdeskError:
        details = "".join(f"\nFrom {api.name}: {refusal.explanation}" for api, refusal in refusals)
        advice_by_api = [(api, api.access_advice(refusal)) for api, refusal in refusals]
        remedies = [f"{api.name}: {advice}" for api, advice in advice_by_api if advice]
        if not remedies:
            what = f"Business Central takes no app in {self.environment} through its APIs, and nothing was changed."
            next_step = sentences(Remedy.INSTALL_AGAIN, Remedy.UPLOAD_BY_HAND)
            return BcdeskError("connector.upload_refused", what + details, next_step)
        return BcdeskError(
            "connector.no_right",
            f"This account may not install apps in {self.environment}, and nothing was changed.{details}",
            Remedy.GRANT_OR_UPLOAD.of(".\nOr for ".join(remedies)),
        )
