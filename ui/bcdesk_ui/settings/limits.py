"""The limits beyond which the status reports a concern."""

from bcdesk_ui.settings_tab import SettingsTab
from bcdesk_ui.widgets.layout import STRETCH, Card, Form, column, panel, row, scroll_area
from bcdesk_ui.widgets.text import Label, Paragraph
from bcdesk_ui.workspace import Workspace

_ABOUT = "Beyond any of these limits, Home shows a concern and an alert is sent."


class StatusLimitsTab(SettingsTab):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        waiting = self.count_field("monitor", "max_waiting")
        waiting.setFixedWidth(110)
        limits = {
            self.duration_field("monitor", "stale_after", {"": "Automatic"}): (
                "A table whose copy is older is behind. Automatic follows its schedules."
            ),
            waiting: "Changes to one table in Business Central that are not copied yet.",
            self.duration_field("monitor", "transaction_limit"): (
                "How long a posting or another transaction may stay open in Business Central."
            ),
            self.duration_field("monitor", "verify_within", {"none": "No limit"}): (
                "How long a value may go without being compared with Business Central."
            ),
        }
        form = Form()
        form.setVerticalSpacing(12)
        for field, about in limits.items():
            place = panel(row(field) if field is not waiting else row(field, STRETCH))
            place.setFixedWidth(236)
            form.add(field.accessibleName(), panel(row(place, (Paragraph(about, tone="muted"), 1))))
        hint = "Names with ; between them, or * for all"
        ignored = Form(self.text_field("monitor", "ignore_companies", hint, separator=";"))
        new = "A new company in Business Central is reported until you copy it or name it here."
        cards = (
            Card(Label("Limits", "heading"), Paragraph(_ABOUT, tone="muted"), form),
            Card(Label("New companies", "heading"), Paragraph(new, tone="muted"), ignored),
        )
        self.setLayout(column(self.mistake_banner, (scroll_area(column(*cards, STRETCH)), 1)))
