"""Text that is shown as it is written, whoever wrote it."""

import html
import re
from datetime import UTC, datetime

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QWidget

from bcdesk_ui.theme import Tone

_ALERTS = "under Operations, on the Alerts tab"
_IN_THE_WINDOW = {
    **{f"with `bcdesk secret {kind}`": _ALERTS for kind in ("mail", "teams", "slack", "webhook", "heartbeat")},
    **{
        f"Run `bcdesk secret {kind}` as that account": f"Enter it {_ALERTS}"
        for kind in ("mail", "teams", "slack", "webhook", "heartbeat")
    },
    "Run `bcdesk secret fleet` as that account": "Enter it as Database password, beside the place",
    "run `bcdesk alerts test`": "choose Send a test",
    "run `bcdesk push`": "choose Push now",
    "Set mail_to or webhooks in [alerts]": "Fill in the mail form, or paste a webhook's address",
    "smtp_host, smtp_port and smtp_security in [alerts]": "the mail server, its port and the encryption",
    'Set mail_via = "graph" in [alerts]': "Choose Microsoft Graph in the mail form",
    "mail_client_id and mail_tenant in [alerts]": "Client ID and Tenant in the mail form",
    "mail_tenant in [alerts]": "Tenant in the mail form",
    "mail_from in [alerts]": "From",
    "mail_to in [alerts]": "To in the mail form",
    "Add it to the project's companies, or to ignore_companies in [monitor]": (
        'Tick it on the Connection page, or enter it as "Companies to ignore" on the Operations page'
    ),
    "Set fleet in [monitor]": "Enter one as Push to",
    "set event_log = false in [monitor]": f"untick it {_ALERTS}",
    "raise max_waiting": "raise Most waiting",
    "with `bcdesk after`": "under Operations, on the After a run tab",
    "Add one: `bcdesk schedule set Status --command status --every 15m`": f"Add one here, or {_ALERTS}",
    "with `bcdesk tasks status`": "on the Schedule page",
    "Run `bcdesk verify --repair`": "Choose Repair on the Verify page",
    "Run `bcdesk sync`": "Choose Run sync on the Run page",
    "with `bcdesk signin`": "on the Connection page",
    'Set auth = "browser" in [source]': "Choose Browser on the Connection page",
    'set auth = "browser" in [source]': "choose Browser",
    "Check certificate in [source]": "Choose it on the Connection page",
    "name its file in [source]": "choose its file on the Connection page",
    "with `bcdesk secret`": "on the Connection page",
    "Run `bcdesk secret` as that account": "Enter it on the Connection page",
    "Run `bcdesk check` in the project's folder": "Test the connection",
    "Run `bcdesk tasks test`": "Choose Test as this account",
    "Run `bcdesk tasks install` as an administrator": "Start bcdesk as an administrator, and choose Install tasks",
    "run `bcdesk tasks secrets`": "choose Give it the secrets on the Schedule page",
    "with `bcdesk secret --expires DATE`": "on the Connection page, with its date",
    "Start it with `bcdesk agent start`": "Start it on the Schedule page, on the Agent tab",
    "run `bcdesk agent stop`": "choose Stop there",
    "Run the command with sudo": "In a terminal, run `bcdesk agent install` or `start` or `remove` with sudo",
    "with `bcdesk connector install --service-tasks`": "with Install the BC app, on the Agent tab",
    "as `bcdesk connector save DIR` explains": "as the tab By hand explains",
    "Then run `bcdesk connector test`": "Then choose Install again, which tests it",
    "and run `bcdesk connector test`": "and choose Install again",
    "Correct the cause, and run again": "Correct the cause, and choose Install again",
    "Run again to keep following it": "Choose Install again to keep following it",
    "add --build": "install Microsoft's AL compiler, and bcdesk builds a new one",
    "name the right ones with --id-base": "name the right ones with `bcdesk connector install --id-base N`",
    " If one is installed elsewhere, name its alc or al program with --compiler.": "",
    "Type it, or pipe it in": "Try again, and type it",
    "Type it, pipe it in, or set": "Type it, or set",
    "with `bcdesk bundle --account`": "under Runs as, on the Task Scheduler tab",
    "Run `bcdesk tasks remove`, or set": "Remove its tasks, or set",
    "set run_schedules = false in [agent]": "untick Run the schedules",
    "Run `bcdesk bundle --style bcdesk`": "Change the style on the Schedule page, under Scripts and handover",
    "Run `bcdesk verify`": "Verify the copy",
    "Check the path, or write the file with `bcdesk mapping`": "Put it back, or start afresh on the Mapping page",
    "run again with --confirm": "choose Go ahead on the Run page",
    "`bcdesk tables --endpoints` to see them": "through Endpoints on the Tables page",
    "with `bcdesk connector install`": "from the Connection page",
    "leave out drafts, set view =": "leave out drafts, give it the filter",
    "Run `bcdesk tables` to see the numbers": "See the Tables page",
    "Name the project's folder with --project, or create one with `bcdesk init`": "Open another, or start a new one",
}


def advice(next_step: str) -> str:
    """The engine's next step, naming the window's way to do it in place of the command line's."""
    for command, place in _IN_THE_WINDOW.items():
        next_step = next_step.replace(command, place)
    next_step = re.sub(r": `bcdesk schedule set [^`]+`", " on the Schedule page", next_step)
    return re.sub(r"(?:, or find the number with)? ?`bcdesk fields [^`]+`(?: lists the fields\.)?", "", next_step)


def tooltip(text: str) -> str:
    """Qt guesses whether a tooltip is markup, so it is always given markup that shows the text."""
    return f'<p style="white-space:pre-wrap">{html.escape(text)}</p>' if text else ""


def restyle(widget: QWidget, name: str, value: str) -> None:
    """Sets a property that the style sheet selects by."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


class Label(QLabel):
    def __init__(self, text: str = "", kind: str = "", tone: Tone = "text") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("kind", kind)
        self.setProperty("tone", tone)
        self.setText(text)

    def say(self, text: str, tone: Tone | None = None) -> None:
        self.setText(text)
        if tone:
            restyle(self, "tone", tone)


class Paragraph(Label):
    """Wraps, and can be copied."""

    def __init__(self, text: str = "", kind: str = "", tone: Tone = "text") -> None:
        super().__init__(text, kind, tone)
        self.setWordWrap(True)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        # Or a long path would widen the window.
        self.setMinimumWidth(40)


class Line(Label):
    """One line that is cut short where there is no room, with the whole of it as its tooltip."""

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        shown = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, area.width() + 1)
        self.setToolTip("" if shown == self.text() else tooltip(self.text()))
        with QPainter(self) as painter:
            painter.drawText(area, self.alignment() | Qt.TextFlag.TextSingleLine, shown)


def moment(at: datetime | float | None, seconds: bool = False) -> str:
    """By this machine's clock."""
    local = datetime.fromtimestamp(at, UTC) if isinstance(at, float | int) and at else at
    return f"{local.astimezone():%Y-%m-%d %H:%M}{f':{local:%S}' * seconds}" if isinstance(local, datetime) else ""
