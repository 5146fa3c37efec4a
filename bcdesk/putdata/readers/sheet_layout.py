"""A worksheet's hidden rows and merged cells, which openpyxl does not give when it streams."""

from bisect import bisect_left
from collections import defaultdict
from typing import Any

from defusedxml.ElementTree import iterparse
from openpyxl.utils import range_boundaries


class SheetLayout:
    def __init__(self, sheet: Any) -> None:
        self.hidden_rows: set[int] = set()
        self.merged: dict[int, list[tuple[int, int]]] = defaultdict(list)
        """The first and last row of each merged area, by its first column."""
        row = 0
        with sheet._get_source() as source:
            for _, element in iterparse(source):
                tag = element.tag.rpartition("}")[2]
                if tag == "row":
                    row = int(float(element.get("r", row + 1)))
                    if element.get("hidden") in ("1", "true"):
                        self.hidden_rows.add(row)
                    element.clear()
                elif tag == "mergeCell":
                    column, first, _, last = range_boundaries(element.get("ref"))
                    if column and first and last:
                        self.merged[column].append((first, last))
        for areas in self.merged.values():
            areas.sort()

    def columns_merged_upwards(self, row: int) -> list[int]:
        """Such a cell seems to have the value above it, but is empty."""
        return [
            column
            for column, areas in self.merged.items()
            if (before := bisect_left(areas, (row, 0))) and areas[before - 1][1] >= row
        ]
