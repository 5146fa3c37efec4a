"""One look, in light and dark: colours, the style sheet and icons."""

from bcdesk_ui.theme.colours import Tone, colours
from bcdesk_ui.theme.icons import app_icon, icon
from bcdesk_ui.theme.sheet import SCHEMES, Theme

__all__ = ["SCHEMES", "Theme", "Tone", "app_icon", "colours", "icon"]
