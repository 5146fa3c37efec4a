"""The transforms that a table's values may pass through between BC and the sink.

Masks are in `masks.py`. A table's plan carries them, because they need the whole project and its key, and they apply
last.

To add another, write a module here with a `bcdesk.model.layout.Transform` and a function that makes it for a table, and
list that function in `TRANSFORMS`. Load, sync, verify, trace and `bccl` then all see the transformed values.

A transform must give the same result for the same value every time, or a verify would find differences. It must keep
each value within its field's type and length, and be comparable and hashable, as a frozen dataclass is.
"""

from collections.abc import Callable

from bcdesk.model.layout import Transform
from bcdesk.model.tables import Table
from bcdesk.project import TableSettings

TRANSFORMS: list[Callable[[TableSettings, Table], Transform | None]] = []
"""Each function returns None for a table whose settings do not ask for its transform. They apply in this order."""


def transforms_for(settings: TableSettings, table: Table) -> tuple[Transform, ...]:
    return tuple(transform for make in TRANSFORMS if (transform := make(settings, table)))
