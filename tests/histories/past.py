"""Every state in which BC has held each record, by which the versions in a history table are judged."""

from collections import defaultdict
from decimal import Decimal

_ID = 2000000000
_AMOUNTS = {"F68", "F50002"}
DATES = {"F4", "F50003"}
_DOCUMENT_TYPES = {" ": "0", "Payment": "1", "Invoice": "2"}


def as_text(name, value):
    """One form for a value, whether BC, an endpoint or a database has given it."""
    if value is None:
        return None
    if name in _AMOUNTS:
        return str(float(Decimal(value)))
    if name in DATES:
        return str(value).removeprefix("C")
    return _DOCUMENT_TYPES.get(value, str(value)) if name == "F5" else str(value)


class Past:
    def __init__(self, history, companies, fields):
        self._history, self._companies, self._numbers = history, companies, [_ID, *fields]
        self._states = defaultdict(list)
        self._selected_once, self.absent_once = set(), set()
        steps = history.bc.steps

        def noted_steps(made):
            steps(made)
            self.note()

        history.bc.steps = noted_steps
        self.note()

    def note(self):
        history, selected = self._history, set()
        for company in self._companies:
            for values in history.bc.rows(history.subject.table, self._numbers, company):
                row = dict(zip(self._numbers, values, strict=True))
                state = {f"F{no}": as_text(f"F{no}", value) for no, value in row.items()}
                if state not in self._states[row[_ID]]:
                    self._states[row[_ID]].append(state)
                    history.mask.note(state)
                if history.subject.views[history.view](row, history.today):
                    selected |= {(company, row[_ID]), (company, str(row[1]))}
        self.absent_once |= self._selected_once - selected
        self._selected_once |= selected

    def states_of(self, version):
        system_id = str(version.get("SystemId") or version.get("id"))
        return [self._history.mask.in_row(state) for state in self._states[system_id]]
