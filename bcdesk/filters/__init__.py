"""Business Central's views and BCCL's date expressions: reading them, checking them and spelling them one way."""

from bcdesk.filters.look_back import refuse_look_back, without_look_back
from bcdesk.filters.parser import parse_view
from bcdesk.filters.resolve import ResolvedView, resolve_view
from bcdesk.filters.syntax import FilterError

__all__ = ["FilterError", "ResolvedView", "parse_view", "refuse_look_back", "resolve_view", "without_look_back"]
