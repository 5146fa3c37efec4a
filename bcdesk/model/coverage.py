"""Which of a table's rows and fields a copy holds. A proof of the copy says nothing about the rest."""

from dataclasses import dataclass

from bcdesk.model.layout import Layout


@dataclass(frozen=True)
class Coverage:
    filter: str = ""
    """The view as the project writes it. It is empty if all rows are copied."""
    fields_left_out: tuple[str, ...] = ()
    """The names of the fields that could be copied and are not."""


def coverage_of(layout: Layout, view: str) -> Coverage:
    return Coverage(view.strip(), layout.fields_left_out)
