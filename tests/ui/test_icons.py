"""The line icons: that each exists, takes the theme's colours and is sharp, and that none needs a font."""

import ast
import os
import subprocess
import sys
from pathlib import Path

import pytest
from PySide6.QtCore import QSize
from PySide6.QtGui import QIcon

import bcdesk_ui
from bcdesk_ui.theme import colours, icon
from bcdesk_ui.theme.icons import icon_file
from bcdesk_ui.widgets.notices import STATE_STYLES

DRAWN = {path.stem for path in Path(icon_file("glyphs")).glob("*.svg")}


def window_nodes():
    for path in Path(bcdesk_ui.__file__).parent.rglob("*.py"):
        yield from ast.walk(ast.parse(path.read_text("utf-8")))


def texts_in(nodes):
    return {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}


def test_the_window_names_exactly_the_icons_that_are_drawn():
    """Some show only in rare states. A name is known by being passed as `glyph`, or by its ending."""
    nodes = list(window_nodes())
    texts = texts_in(nodes)
    passed = texts_in(node.value for node in nodes if isinstance(node, ast.keyword) and node.arg == "glyph")
    by_ending = {text for text in texts if text.endswith(("-outline", "-circle"))}
    of_states = {glyph for _, _, glyph in STATE_STYLES.values()}

    assert (passed | by_ending | of_states) - DRAWN == set()
    assert DRAWN - texts == set()


def solid_colours(picture):
    image = picture.toImage()
    pixels = (image.pixelColor(x, y) for x in range(image.width()) for y in range(image.height()))
    return {pixel.name() for pixel in pixels if pixel.alpha() == 255}


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_icon_is_drawn_in_the_themes_colour(theme, request, scheme):
    earlier = theme.choice
    request.addfinalizer(lambda: theme.choose(earlier))
    theme.choose(scheme)

    for name in DRAWN:
        drawn = icon(name, "good", 28)
        assert colours().good in solid_colours(drawn.pixmap(28)), name
        assert colours().good in solid_colours(drawn.pixmap(28, QIcon.Mode.Selected)), name
        assert colours().disabled in solid_colours(drawn.pixmap(28, QIcon.Mode.Disabled)), name


def test_an_icon_is_sharp_on_a_screen_that_comes_later(qapp):
    assert icon("plus", size=18).pixmap(QSize(18, 18), 2.0).size() == QSize(36, 36)


ON_A_SCALED_SCREEN = """
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QApplication
app = QApplication([])
families = QFontDatabase.families()
from bcdesk_ui.theme import icon
print(*sorted(drawn.width() for size in (16, 18, 28, 40) for drawn in icon("plus", size=size).availableSizes()))
assert QFontDatabase.families() == families
"""


def test_icons_are_drawn_for_the_screens_scale_and_load_no_font():
    variables = os.environ | {"QT_QPA_PLATFORM": "offscreen", "QT_SCALE_FACTOR": "1.25"}

    done = subprocess.run([sys.executable, "-c", ON_A_SCALED_SCREEN], env=variables, capture_output=True, check=True)

    assert {20, 23, 35, 50} <= set(map(int, done.stdout.split()))
