"""Random business activity in the demo, on a few small tables that each have another kind of key or filter."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from bcdesk.demo.errors import StepError
from tests.support.site import delete, insert, modify, rename

KEYS = 9
FIRST_DAY = date(2030, 1, 1)


@dataclass(frozen=True)
class Subject:
    """A table, with fields to copy, and views with the test that each means."""

    table: int
    key: Callable[[int], object]
    values: Callable[[int], dict]
    fields: list[int]
    optional_field: int
    views: dict[str, Callable[[dict, date], bool]]
    filter_fields: tuple[int, ...] = ()


def _always(row, today):
    return True


SUBJECTS = {
    "codes": Subject(
        204,
        lambda number: ["K9", "K-1", "ÅB", "A", "K10", "Z", "AB", "B", "0"][number],
        lambda value: {2: "ABAC"[value % 4], 3: str(value)},
        [1, 2],
        3,
        {"": _always, "WHERE(Field2=1(A|C))": lambda row, today: row[2] in ("A", "C")},
    ),
    "numbers": Subject(
        17,
        lambda number: number * number + 1,
        lambda value: {4: f"2030-01-0{1 + value % 4}", 5: value % 3, 7: str(value)},
        [1, 4, 5],
        7,
        {
            "": _always,
            "WHERE(Field5=1(0|1))": lambda row, today: row[5] < 2,
            "WHERE(Field4=1(..{today}))": lambda row, today: row[4] <= today.isoformat(),
        },
    ),
    "flow filter": Subject(
        27,
        lambda number: f"I{number}",
        lambda value: {3: str(value), 4: str(value)},
        [1, 3],
        4,
        {"WHERE(Inventory=FILTER(>0))": lambda row, today: float(row[68]) > 0},
        (68,),
    ),
}

_EVERYDAY = {"put": 5, "delete": 3, "rename": 3, "take over": 2, "swap": 3, "remake": 1, "stock": 4}
_LATE = {"late put": 2, "late rename": 1, "late delete": 1, "commit": 1, "rollback": 0.5}
MOODS = {
    "everyday": _EVERYDAY | _LATE | {"purge the log": 0.5},
    "moving": {"rename": 3, "swap": 3, "take over": 1, "put": 1},
    "slow posting": {"late put": 3, "put": 4, "delete": 3},
    "restoring": _EVERYDAY | _LATE | {"backup": 5, "restore": 5},
    "rewinding": {"backup and delete": 4, "rewind": 1, "put": 3},
    "purging": _EVERYDAY | {"purge": 2},
}
"""How often each kind of step happens. A race needs several steps of the right kinds, so each history has a mood."""
LARGE_TABLE_MOODS = {
    "renumbering": {"rename the last": 3, "rename the newest": 4, "batch job": 2, "delete": 1},
    "posting and deleting": {"post": 1, "delete": 1},
}
"""The first moves changed rows behind a read in key order. The second keeps a table's count while its rows change."""


class Business:
    def __init__(self, bc, subject):
        self.bc = bc
        self.subject = subject
        self.restores = 0
        self._version = 0
        bc.steps([{"do": "truncate", "table": table} for table in (subject.table, 32, 405)])
        bc.steps([insert(subject.table, {1: subject.key(n)} | subject.values(n)) for n in range(KEYS) if n % 4])
        if subject.table == 27:
            bc.steps([self._stock(number, 1) for number in range(0, KEYS, 2)])
        bc.steps([{"do": "backup"}])

    def work(self, random, mood, steps):
        """Yields after each step."""
        kinds = (MOODS | LARGE_TABLE_MOODS)[mood]
        for kind in random.choices(list(kinds), list(kinds.values()), k=steps):
            self.do(kind, random.randrange(KEYS), random.randrange(KEYS), random.random() < 0.5)
            yield

    def do(self, kind, one, other, logged):
        """A step that BC refuses, such as changing a locked row, is simply one that did not happen."""
        table, key, other_key = self.subject.table, [self.subject.key(one)], [self.subject.key(other)]
        how = {"logged": logged}
        if " and " in kind:
            first, kind = kind.split(" and ")
            self.do(first, one, other, logged)
        if kind.startswith("late "):
            self._try({"do": "begin", "transaction": "t"})
            kind, how = kind.removeprefix("late "), how | {"transaction": "t"}
        self._version += 1
        values = self.subject.values(other + 4 * self._version)
        match kind:
            case "put":
                _ = self._try(modify(table, key, values, **how)) or self._try(
                    insert(table, {1: key[0]} | values, **how)
                )
            case "post":
                self._try(insert(table, {1: self._free(other)[0]} | values, **how))
            case "rename the last" if rows := self.bc.rows(table, [1]):
                self._try(rename(table, rows[-1], self._free(0), **how))
            case "rename the newest" if rows := self.bc.rows(table, [0, 1]):
                self._try(rename(table, max(rows, key=lambda row: int(row[0]))[1:], self._free(other), **how))
            case "batch job":
                self._try(*(modify(table, each, values, **how) for each in self.bc.rows(table, [1])))
            case "delete":
                self._try(delete(table, key, **how))
            case "rename":
                self._try(rename(table, key, self._free(other), **how))
            case "take over":
                self._try(rename(table, key, self._free(other), **how), insert(table, {1: key[0]} | values, **how))
            case "swap":
                spare = self._free(one)
                self._try(rename(table, key, spare), rename(table, other_key, key), rename(table, spare, other_key))
            case "remake":
                ids = {row[0]: row[1] for row in self.bc.rows(table, [1, 2000000000])}
                same = {"systemId": ids[key[0]]} if logged and key[0] in ids else {}
                self._try(delete(table, key, **how), insert(table, {1: other_key[0]} | values, **how, **same))
            case "stock" if table == 27 and logged:
                # One item enters the filter as another leaves it, so that the count stays.
                stock = [(key, float(quantity)) for key, quantity in self.bc.rows(27, [1, 68])]
                sides = ([each for each in stock if (each[1] > 0) == is_in][:1] for is_in in (True, False))
                self._try(*(insert(32, {2: key, 12: str((n <= 0) - n)}) for side in sides for key, n in side))
            case "stock" if table == 27:
                self._try(self._stock(one, 1 if other % 3 else -1))
            case "commit" | "rollback":
                self._try({"do": kind, "transaction": "t"})
            case "backup" | "restore":
                self.restores += self._try({"do": kind}) and kind == "restore"
            case "rewind":
                self.rewind()
            case "purge":
                self._try({"do": "truncate", "table": table})
            case "purge the log":
                self._try({"do": "truncate", "table": 405})

    def rewind(self):
        """A restore that no count can see: as many rows are deleted as it has brought back."""
        table = self.subject.table
        before = self.bc.rows(table, [1])
        self.do("restore", 0, 0, True)
        after = self.bc.rows(table, [1])
        back = [key for key in after if key not in before]
        self._try(*(delete(table, key) for key in [key for key in after if key in before][: len(back)]))

    def _free(self, start):
        taken = self.bc.rows(self.subject.table, [1])
        keys = [[self.subject.key((start + step) % KEYS)] for step in range(KEYS)]
        return next((key for key in keys if key not in taken), keys[0])

    def _stock(self, number, quantity):
        return insert(32, {2: self.subject.key(number), 12: str(quantity)})

    def _try(self, *steps):
        with suppress(StepError):
            self.bc.steps(steps)
            return True
        return False
