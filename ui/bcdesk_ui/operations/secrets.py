"""Fields whose text goes to the keyring when the project is saved, and is never read back into them."""

from contextlib import suppress
from functools import partial
from typing import Any

from PySide6.QtCore import QObject

from bcdesk.model.errors import BcdeskError, InputError, Problem
from bcdesk.secrets.project_secrets import URL_KINDS, secret_for
from bcdesk.secrets.store import Secret
from bcdesk.setup.draft import ProjectDraft
from bcdesk_ui.background import Lane, in_thread
from bcdesk_ui.operations.mistakes import SECRETS
from bcdesk_ui.widgets.choices import Tick
from bcdesk_ui.widgets.controls import Entry
from bcdesk_ui.workspace import Workspace

CHANNELS = {"teams": "Teams", "slack": "Slack", "webhook": "JSON webhook", "heartbeat": "Heartbeat"}


def _switched(draft: ProjectDraft, kind: str, is_on: bool) -> ProjectDraft:
    if kind == "heartbeat":
        return draft.with_setting("alerts", "heartbeat", is_on)
    if is_on == (kind in draft.alerts.webhooks):
        return draft
    others = (each for each in draft.alerts.webhooks if each != kind)
    return draft.with_setting("alerts", "webhooks", (*others, *[kind] * is_on))


class SecretFields(QObject):
    def __init__(self, owner: QObject, workspace: Workspace) -> None:
        super().__init__(owner)
        self._workspace = workspace
        self._lane = Lane(self, self._failed)
        self._asked: object = None
        self.entries = {kind: Entry(label) for kind, label in SECRETS.items()}
        self.ticks = {kind: Tick(text, partial(self._switch, kind)) for kind, text in CHANNELS.items()}
        for kind, entry in self.entries.items():
            entry.setEchoMode(Entry.EchoMode.Password)
            entry.textEdited.connect(partial(self._type, kind))

    def _type(self, kind: str, text: str) -> None:
        draft = self._workspace.draft.with_secret(kind, text)
        self._workspace.set_draft(_switched(draft, kind, True) if text and kind in URL_KINDS else draft)

    def _switch(self, kind: str, is_on: bool) -> None:
        self._workspace.set_draft(_switched(self._workspace.draft, kind, is_on))

    def refresh(self, *, look: bool) -> None:
        draft = self._workspace.draft
        for kind, entry in self.entries.items():
            entry.show_text(draft.secrets.get(kind, ""))
        for kind, tick in self.ticks.items():
            tick.setChecked(draft.alerts.heartbeat if kind == "heartbeat" else kind in draft.alerts.webhooks)
        if look and self._asked != (asked := (self._places(), set(draft.secrets))):
            self._asked = asked
            self._lane.start(self._look(asked[0]))

    def _places(self) -> dict[str, Secret]:
        places: dict[Any, Secret] = {}
        with suppress(BcdeskError):
            project = self._workspace.as_edited()
            for kind in SECRETS:
                with suppress(InputError):
                    places[kind] = secret_for(project, kind)
        return places

    async def _look(self, places: dict[str, Secret]) -> None:
        stored = await in_thread(lambda _: {kind for kind, place in places.items() if place.find()})
        for kind, entry in self.entries.items():
            missing = "https://…" if kind in URL_KINDS else "Goes to the keyring"
            entry.setPlaceholderText("Stored; paste to replace" if kind in stored else missing)

    def _failed(self, _: Problem) -> None:
        self._asked = None
        for entry in self.entries.values():
            entry.setPlaceholderText("The keyring is missing or locked")
