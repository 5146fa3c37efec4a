"""A line about the agent, while one runs or has died."""

from PySide6.QtWidgets import QWidget

from bcdesk.agent.overview import AgentOverview
from bcdesk.journal.agent import AgentFiles
from bcdesk.project import Project
from bcdesk_ui.background import Lane, in_thread
from bcdesk_ui.schedule.agent_state import headline
from bcdesk_ui.widgets.controls import Button, Glyph
from bcdesk_ui.widgets.layout import row
from bcdesk_ui.widgets.notices import TONE_ICONS
from bcdesk_ui.widgets.text import Label
from bcdesk_ui.workspace import Workspace


class AgentLine(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._files = AgentFiles(Project.logs_of(workspace.folder))
        self._lane = Lane(self, lambda _: self.hide())
        self._glyph, self._words = Glyph("information"), Label()
        self.setLayout(row(self._glyph, self._words, Button("See the agent", workspace.agent_wanted.emit, "quiet")))
        self.hide()

    def refresh(self) -> None:
        self._lane.start(self._read())

    async def _read(self) -> None:
        state = await in_thread(lambda _: self._files.read())
        words, tone = headline(AgentOverview(state, ""))
        self._glyph.change(TONE_ICONS[tone], tone)
        self._words.say(words, "muted" if tone == "good" else tone)
        self.setVisible(state.is_alive or state.status == "died")
