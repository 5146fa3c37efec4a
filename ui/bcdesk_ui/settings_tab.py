"""The base of the tabs whose fields edit the draft's settings, and which run one piece of work at a time."""

from collections.abc import Callable, Coroutine, Mapping
from functools import partial
from typing import Any

from PySide6.QtCore import QLocale, Qt
from PySide6.QtWidgets import QWidget

from bcdesk.model.errors import Problem
from bcdesk.project import Project
from bcdesk_ui.background import BackgroundWorker
from bcdesk_ui.field_labels import LABELS, first_mistake
from bcdesk_ui.widgets.controls import Button, CheckBox, CodeView, TextField
from bcdesk_ui.widgets.duration_field import DurationField
from bcdesk_ui.widgets.notices import Banner
from bcdesk_ui.widgets.numbers import number_text
from bcdesk_ui.workspace import Workspace, saved_project


class SettingsTab(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self.mistake_banner, self.outcome = Banner(), Banner()
        self.worker = BackgroundWorker(self, self._failed)
        self.keys: set[str] = set()
        """The settings and secrets whose mistakes this tab shows."""
        self._fields: dict[tuple[str, str], Callable[[Any], object]] = {}
        self._shown: dict[tuple[str, str], object] = {}
        self._is_refreshing = False

    def on_enter(self) -> None:
        """Is called whenever the tab comes to the front."""
        self.refresh()

    def _failed(self, problem: Problem) -> None:
        self.outcome.report(problem)

    def refresh(self) -> None:
        # A refusal was about the settings as they were before this edit.
        if self.outcome.problem and self.outcome.problem.code == "project.invalid":
            self.outcome.hide()
        self._is_refreshing = True
        for (section, key), show in self._fields.items():
            value = getattr(getattr(self.workspace.draft, section), key)
            if (section, key) not in self._shown or self._shown[section, key] != value:
                self._shown[section, key] = value
                show(value)
        self._is_refreshing = False
        self.mistake_banner.report(first_mistake(self.keys, self.workspace.draft, self.workspace.folder))

    def bind(self, section: str, key: str, show: Callable[[Any], object]) -> Callable[[object], None]:
        """Returns what the field calls when it is edited."""
        self._fields[section, key] = show
        self.keys.add(key)
        return partial(self._edit, section, key)

    def _edit(self, section: str, key: str, value: object) -> None:
        if not self._is_refreshing:
            default = type(getattr(self.workspace.draft, section)).model_fields[key].default
            is_empty = isinstance(value, str) and not value.strip()
            draft = self.workspace.draft.with_setting(section, key, default if is_empty else value)
            # The value counts as shown, so that 60 minutes is not rewritten under the cursor as 1 hour.
            self._shown[section, key] = getattr(getattr(draft, section), key)
            self.workspace.set_draft(draft)

    def text_field(
        self, section: str, key: str, placeholder: str, unset: object = None, separator: str = ","
    ) -> TextField:
        field = TextField(LABELS[key], placeholder)

        def show(value: object) -> None:
            if isinstance(value, tuple):
                field.show_text(f"{separator} ".join(value))
            else:
                field.show_text("" if value == unset else str(value))

        edit = self.bind(section, key, show)
        is_list = isinstance(getattr(getattr(self.workspace.draft, section), key), tuple)
        field.textEdited.connect(
            lambda text: edit(tuple(filter(str.strip, text.split(separator))) if is_list else text)
        )
        return field

    def count_field(self, section: str, key: str) -> TextField:
        """Takes a whole number with the system's separators, or without them."""
        default = type(getattr(self.workspace.draft, section)).model_fields[key].default
        field = TextField(LABELS[key], number_text(default))
        field.setAlignment(Qt.AlignmentFlag.AlignRight)
        edit = self.bind(
            section, key, lambda value: field.show_text(number_text(value) if isinstance(value, int) else value)
        )

        def edited(text: str) -> None:
            number, is_number = QLocale().toLongLong(text)
            edit(number if is_number else text)

        field.textEdited.connect(edited)
        return field

    def duration_field(self, section: str, key: str, words: Mapping[str, str] | None = None) -> DurationField:
        field = DurationField(LABELS[key], words=words)
        field.edited.connect(self.bind(section, key, field.show_value))
        return field

    def check_box(self, section: str, key: str) -> CheckBox:
        check_box = CheckBox(LABELS[key])
        edit = self.bind(section, key, check_box.setChecked)
        check_box.clicked.connect(lambda: edit(check_box.isChecked()))
        return check_box

    def text_box(self, section: str, key: str, placeholder: str, *, is_list: bool = False) -> CodeView:
        box = CodeView(LABELS[key])
        box.setReadOnly(False)
        box.setPlaceholderText(placeholder)
        edit = self.bind(section, key, lambda value: box.show_text("\n".join(value) if is_list else value))

        def changed() -> None:
            text = box.toPlainText()
            edit(tuple(filter(str.strip, text.splitlines())) if is_list else text)

        box.textChanged.connect(changed)
        return box

    def button(self, text: str, work: Callable[[], Coroutine[Any, Any, None]], kind: str = "") -> Button:
        button = Button(text, lambda: self.worker.start(work()), kind)
        self.worker.busy_changed.connect(lambda: button.setEnabled(not self.worker.busy))
        return button

    async def trial_project(self, verb: str) -> Project | None:
        """Returns the project with its unsaved edits. A new project must be saved first, since it has no folder yet."""
        if self.workspace.project:
            return self.workspace.edited_project()
        return await saved_project(self, self.workspace, verb, "The project has no folder until it is saved.")
