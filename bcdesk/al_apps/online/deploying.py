"""Uploads an app through the first API that lets this account in, and waits for its deployment to end."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from bcdesk.al_apps.apps import AlApp
from bcdesk.al_apps.candidates import Candidate
from bcdesk.al_apps.online.api import Api, Deployment, Refusal, Unconfirmed
from bcdesk.al_apps.online.consent import Consent
from bcdesk.al_apps.package import AppPackage
from bcdesk.al_apps.versions import Version
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, Cancelled
from bcdesk.model.remedies import Remedy, Wording, sentences

FIRST_PAUSE = 0.5
LONGEST_PAUSE = 10.0
LOOKS_AFTER_LOST_REPLY = 8

_ENDED = ("succeeded", "failed")
_TOLERATED_ERRORS = 5
"""In a row. An environment may stop answering for a moment while an app is installed."""

_NO_SUCH_API = (401, 404, 405)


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

    def find(self, package: AppPackage, earlier: Sequence[Deployment], lost: BcdeskError | None = None) -> Deployment:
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

    def until_ended(self, app: AlApp, deployment: Deployment) -> Deployment:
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

    def _require_time(self, app: AlApp) -> None:
        if self._elapsed_minutes() >= self._minutes:
            raise self._still_going(f"The deployment of {app.name} has not ended within {self._minutes:g} min.")

    def _tolerate(self, error: BcdeskError, app: AlApp) -> None:
        if isinstance(error, Cancelled):
            raise error
        self._errors += 1
        if self._errors > _TOLERATED_ERRORS:
            raise self._still_going(f"The deployment of {app.name} cannot be followed. {error.what}")

    def _still_going(self, what: str) -> BcdeskError:
        next_step = Remedy.KEEP_FOLLOWING.of(self._api.where_to_look)
        return BcdeskError("connector.deployment_pending", what, next_step)


@dataclass(frozen=True)
class Deployed:
    version: Version
    earlier_version: Version | None
    api: Api | None
    """None if it was current already."""


class _KeptOut(Exception):
    """The API has done nothing, and another may be tried."""

    def __init__(self, refusal: Refusal) -> None:
        self.refusal = refusal


@dataclass
class Deployer:
    candidate: Candidate
    environment: str
    consent: Consent
    control: RunControl
    say: Callable[[str], object]
    wait_minutes: float

    def deploy(self, apis: Sequence[Api]) -> Deployed:
        refusals = []
        for api in self._busy_first(apis):
            try:
                return self._deploy_through(api)
            except _KeptOut as kept_out:
                refusals.append((api, kept_out.refusal))
        raise self._kept_out_of_all(refusals)

    def _busy_first(self, apis: Sequence[Api]) -> list[Api]:
        """An API may list only its own deployments, so one that is running is followed where it was started."""
        preferred, *others = apis
        busy = [api for api in others if self._is_deploying(api)]
        return [*busy, preferred, *(api for api in others if api not in busy)]

    def _is_deploying(self, api: Api) -> bool:
        """False if this API cannot be asked, since the preferred one may work without it."""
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

    def _deploy_through(self, api: Api) -> Deployed:
        app = self.candidate.app
        try:
            # In this order, a deployment that ends between the two requests shows in one of them.
            earlier = api.deployments(app)
            before = api.installed_version(app)
        except Refusal as refusal:
            raise _KeptOut(refusal) from None

        installed = before
        if earlier and earlier[0].state == "running":
            self.say(f"A deployment of {app.name} is already running. Waiting for it to end.")
            ended = self._follower(api).until_ended(app, earlier[0])
            if ended.state == "failed":
                raise self._failed(api, ended, before)
            installed = ended.version or api.installed_version(app)
        if installed and self.candidate.is_met_by(installed):
            return Deployed(installed, before, None if installed == before else api)

        used = [each for each in (installed, *(deployment.version for deployment in earlier)) if each]
        self.candidate.prepare(installed, used)
        self.consent.to_upload(api, self.candidate, installed)
        package = self.candidate.package(used)
        self.say(f"Uploading {package} to {self.environment} through {api.name}.")
        follower = self._follower(api)
        deployment = self._upload(api, package, earlier, follower)
        self.say("Business Central is deploying it, which takes some minutes and goes on if you stop bcdesk.")
        ended = follower.until_ended(app, deployment)
        if ended.state == "failed":
            raise self._failed(api, ended, installed)
        return Deployed(package.version, installed, api)

    def _follower(self, api: Api) -> Follower:
        return Follower(api, self.control, self.say, self.wait_minutes)

    def _upload(self, api: Api, package: AppPackage, earlier: Sequence[Deployment], follower: Follower) -> Deployment:
        try:
            return api.upload(package) or follower.find(package, earlier)
        except Unconfirmed as lost:
            self.say("The upload was not confirmed. Looking whether it has arrived.")
            return follower.find(package, earlier, lost)
        except Refusal as refusal:
            if refusal.lacks_permission or refusal.status in _NO_SUCH_API:
                raise _KeptOut(refusal) from None
            what = f"Business Central refused {package}, and nothing was installed. {refusal.said}"
            raise BcdeskError("connector.upload_refused", what, self._what_next()) from None

    def _failed(self, api: Api, deployment: Deployment, installed: Version | None) -> BcdeskError:
        stays = f"version {installed} stays installed" if installed else "nothing was installed"
        return BcdeskError(
            "connector.deployment_failed",
            f"The deployment of {self.candidate.app.name} to {self.environment} failed, and {stays}. "
            f"{deployment.explanation}",
            sentences(f"For details, see {api.where_to_look}.", self._what_next()),
        )

    def _what_next(self) -> Wording:
        return sentences(Remedy.INSTALL_AGAIN, self.candidate.advice_on_retrying)

    def _kept_out_of_all(self, refusals: Sequence[tuple[Api, Refusal]]) -> BcdeskError:
        said = "".join(f"\nFrom {api.name}: {refusal.said}" for api, refusal in refusals)
        rights = [(api, api.missing_right(refusal)) for api, refusal in refusals]
        ways = [f"{api.name}: {right}" for api, right in rights if right]
        if not ways:
            return BcdeskError(
                "connector.upload_refused",
                f"Business Central takes no app in {self.environment} through its APIs, and nothing was changed.{said}",
                sentences(Remedy.INSTALL_AGAIN, Remedy.UPLOAD_BY_HAND),
            )
        return BcdeskError(
            "connector.no_right",
            f"This account may not install apps in {self.environment}, and nothing was changed.{said}",
            Remedy.GRANT_OR_UPLOAD.of(".\nOr for ".join(ways)),
        )
