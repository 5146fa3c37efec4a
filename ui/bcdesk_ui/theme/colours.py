"""Every colour of the window, by what it is for."""

from dataclasses import dataclass
from typing import Literal

from PySide6.QtGui import QColor, QGuiApplication, QPalette

Tone = Literal["text", "muted", "accent", "good", "warning", "bad", "on_fill"]


@dataclass(frozen=True)
class Colours:
    window: str
    sidebar: str
    surface: str
    field: str
    hover: str
    line: str
    border: str
    text: str
    muted: str
    disabled: str
    accent: str
    accent_tint: str
    fill: str
    """The accent as a background, under `on_fill`."""
    fill_hover: str
    on_fill: str
    good: str
    good_tint: str
    warning: str
    warning_tint: str
    bad: str
    bad_tint: str

    def of(self, tone: Tone) -> QColor:
        return QColor(getattr(self, tone))

    def palette(self) -> QPalette:
        role = QPalette.ColorRole
        palette = QPalette(QColor(self.surface), QColor(self.window))
        for colour, roles in (
            (self.text, (role.WindowText, role.Text, role.ButtonText, role.ToolTipText, role.HighlightedText)),
            (self.surface, (role.Base, role.AlternateBase, role.ToolTipBase)),
            (self.accent_tint, (role.Highlight,)),
            (self.accent, (role.Accent, role.Link)),
            (self.disabled, (role.PlaceholderText,)),
        ):
            for colour_role in roles:
                palette.setColor(colour_role, QColor(colour))
        for colour_role in (role.WindowText, role.Text, role.ButtonText):
            palette.setColor(QPalette.ColorGroup.Disabled, colour_role, QColor(self.disabled))
        return palette


LIGHT = Colours(
    window="#f6f7f9",
    sidebar="#eceff3",
    surface="#ffffff",
    field="#ffffff",
    hover="#e2e6ec",
    line="#e3e7ec",
    border="#c3cad4",
    text="#18212b",
    muted="#586574",
    disabled="#8792a0",
    accent="#096c7e",
    accent_tint="#dff1f4",
    fill="#0b788c",
    fill_hover="#09657a",
    on_fill="#ffffff",
    good="#17733f",
    good_tint="#e4f5ea",
    warning="#8a5a00",
    warning_tint="#fdf3d9",
    bad="#b8261c",
    bad_tint="#fdebe9",
)
DARK = Colours(
    window="#15191e",
    sidebar="#101317",
    surface="#1d2229",
    field="#161a20",
    hover="#29303a",
    line="#2b323c",
    border="#454f5d",
    text="#e6eaef",
    muted="#9ba7b5",
    disabled="#6c7785",
    accent="#52c5d6",
    accent_tint="#173941",
    fill="#0f7f93",
    fill_hover="#1490a6",
    on_fill="#ffffff",
    good="#5ccb8a",
    good_tint="#173324",
    warning="#e9b750",
    warning_tint="#382d14",
    bad="#ff8a80",
    bad_tint="#3d1f1f",
)


def colours() -> Colours:
    """Returns the colours in use now. Call it when painting, so that a change of theme needs only a repaint."""
    return DARK if QGuiApplication.palette().window().color().lightness() < 128 else LIGHT
