"""The application's own icon, and the line icons in the theme's colours.

The line icons are the SVG files in the resources' icons/glyphs: 16 units square, and drawn in `currentColor` with a
line of 1.25. They are not a font, because Windows' policy Untrusted Font Blocking refuses a font that a program brings.
"""

from functools import cache
from importlib.resources import files
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication, QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

from bcdesk_ui.theme.colours import Tone, colours

_SPARE_SCALE = 2.0
"""Icons are also drawn at this scale, for a screen that appears later, as when a remote desktop reconnects."""


@cache
def icon_file(name: str) -> str:
    return Path(str(files("bcdesk_resources") / "icons" / name)).as_posix()


def app_icon() -> QIcon:
    return QIcon(icon_file("bcdesk.svg"))


def icon(name: str, tone: Tone = "muted", size: int = 16) -> QIcon:
    """The icon is sharp only at `size`."""
    palette = colours()
    scales = frozenset(screen.devicePixelRatio() for screen in QGuiApplication.screens())
    return _icon(name, size, getattr(palette, tone), palette.disabled, scales)


@cache
def _icon(name: str, size: int, colour: str, disabled: str, scales: frozenset[float]) -> QIcon:
    """The icon is drawn in advance for each screen's scale, so that a grid's many repaints only copy pixels."""
    svg = Path(icon_file(f"glyphs/{name}.svg")).read_bytes()
    result = QIcon()
    # Left to itself, Qt would tint the icon of a selected row.
    for line_colour, modes in ((colour, (QIcon.Mode.Normal, QIcon.Mode.Selected)), (disabled, (QIcon.Mode.Disabled,))):
        renderer = QSvgRenderer(svg.replace(b"currentColor", line_colour.encode()))
        for pixels in {int(size * scale + 0.5) for scale in scales | {_SPARE_SCALE}}:
            picture = _picture(renderer, pixels)
            for mode in modes:
                result.addPixmap(picture, mode)
    return result


def _picture(renderer: QSvgRenderer, pixels: int) -> QPixmap:
    picture = QPixmap(pixels, pixels)
    picture.fill(Qt.GlobalColor.transparent)
    with QPainter(picture) as painter:
        renderer.render(painter)
    return picture
