"""The promises of `history = true`, checked on what the database holds after each commit.

A run that is killed or cancelled leaves one of those states, so all such runs are covered too.
"""

import itertools
import threading
from collections import defaultdict
from contextlib import contextmanager
from datetime import datetime
from typing import NamedTuple

from bcdesk.destinations.session import Session
from tests.histories.past import DATES, as_text

FROM, TO = "_valid_from", "_valid_to"
_BOOKKEEPING = {
    FROM,
    TO,
    "SystemRowVersion",
    "SystemModifiedAt",
    "SystemModifiedBy",
    "_etag",
    "_deleted",
    "_deleted_at",
}
"""These change without the record having changed."""


class _Commit(NamedTuple):
    rows: list
    versions: list | None


class VersionJudge:
    def __init__(self, history, past):
        self._history, self._past = history, past
        self._commits = []
        self._turn = threading.RLock()
        self._versions = {}
        self._settled = set()
        """The versions that earlier runs have made."""
        self._calculated = {f"F{no}" for no in history.subject.filter_fields}
        self._steady = None
        """The columns that have been mapped all along, whose values no fill can have written."""
        self._mapped, self._emptying = set(), set()
        """A column that leaves the mapping is emptied, first in the table and then in every version."""
        self._is_tampered_with = False

    def watch(self, patch):
        transaction = Session._transaction

        @contextmanager
        def watched(session, write):
            if not write:
                with transaction(session, write):
                    yield
                return
            with self._turn:
                with transaction(session, write):
                    yield
                if [commit := self._read()] != self._commits[-1:]:
                    self._commits.append(commit)

        patch.setattr(Session, "_transaction", watched)

    def tampered(self):
        """Until a sync has ended, the current versions need not equal the table."""
        self._is_tampered_with = True

    def unsettle(self, no):
        """For a field that BC has replaced, or whose column was dropped."""
        self._steady.discard(f"F{no}")

    def check(self, is_complete):
        """`is_complete` says that the run has brought every company up to date."""
        mapped = {f"F{no}" for no in self._history.copied_fields}
        self._steady = mapped if self._steady is None else self._steady & mapped
        self._emptying |= (left := self._mapped - mapped) | ({"_closing"} if left & DATES else set())
        self._mapped = mapped
        *commits, last = [*self._commits, self._read()]
        self._commits.clear()
        self._settled = set(self._versions)
        for commit in commits:
            self._check(commit, mapped)
        if is_complete:
            self._is_tampered_with = False
            assert last.versions is not None, "a run has ended without a history table"
        self._check(last, mapped)
        if is_complete and self._emptying:
            self._emptying.clear()
            self._check(last, mapped)

    def _read(self):
        database = self._history.site.database
        tables = database.tables()
        rows, versions = (database.records(f'SELECT * FROM "{t}"') if t in tables else None for t in ("T", "T_history"))
        return _Commit(rows or [], versions)

    def _check(self, commit, mapped):
        if commit.versions is None:
            assert not self._versions, "the history table has vanished"
            return
        rows = [self._history.mask.in_row(row) for row in commit.rows if row.get("_deleted_at") is None]
        timelines = defaultdict(list)
        for version in sorted(commit.versions, key=lambda version: _moment(version[FROM])):
            timelines[_record(version)].append(self._history.mask.in_row(version))
        for timeline in timelines.values():
            _check_periods(timeline)
        versions = {(record, each[FROM]): each for record, timeline in timelines.items() for each in timeline}
        before = {key: self._history.mask.in_row(version) for key, version in self._versions.items()}
        for key, old in before.items():
            self._check_kept(old, versions.get(key), may_be_completed=key not in self._settled)
        for record, timeline in timelines.items():
            may_be_closed = timeline[-1][TO] is None or record in self._past.absent_once
            assert may_be_closed, f"a record's history has ended, though BC had it throughout\n{timeline}"
            for earlier, version in itertools.pairwise([None, *timeline]):
                if version != before.get((record, version[FROM])):
                    self._check_values(version, mapped)
                if earlier and (record, version[FROM]) not in before:
                    self._check_succession(earlier, version, before.get((record, earlier[FROM])))
                elif earlier and earlier[TO] == version[FROM] and (record, version[FROM]) not in self._settled:
                    self._check_succession(earlier, version, None)
        if not self._is_tampered_with:
            self._check_current(rows, [each for each in versions.values() if each[TO] is None], mapped)
        self._versions = versions

    def _check_kept(self, old, new, may_be_completed):
        assert new, f"a version has vanished\n{old}"
        if old[TO] is not None:
            is_same = all(new[name] == old[name] or (new[name] is None and name in self._emptying) for name in old)
            assert is_same, f"a closed version has changed\n{old}\n{new}"
        elif not (may_be_completed and self._mapped & self._calculated):
            # A sync writes FlowFields first, and the rest of a changed row then completes that version.
            assert all(new[name] == old[name] for name in self._steady), f"a version was overwritten\n{old}\n{new}"

    def _check_succession(self, earlier, version, as_it_was):
        """Since the current versions equal the table, one that was closed before marks a record that was absent."""
        if earlier[TO] != version[FROM]:
            was_absent = as_it_was and as_it_was[TO] is not None
            assert was_absent, f"there is a gap, though the record stayed in the copy\n{earlier}\n{version}"
        else:
            names = [name for name in version.keys() - _BOOKKEEPING if self._is_change(name, earlier, version)]
            assert names, f"there is a new version, though nothing changed\n{earlier}\n{version}"

    def _is_change(self, name, earlier, version):
        """A column that gets its first value is no change, unless BC has changed that field."""
        if earlier[name] == version[name]:
            return False
        if None not in (earlier[name], version[name]):
            return True
        return len({state.get(name) for state in self._past.states_of(version)}) > 1

    def _check_values(self, version, mapped):
        states = self._past.states_of(version)
        values = {name: as_text(name, version[name]) for name in mapped if version.get(name) is not None}
        together = self._steady - self._calculated
        is_real = any(all(state[name] == values.get(name) for name in together) for state in states)
        is_real &= all(any(state[name] == value for state in states) for name, value in values.items())
        assert is_real, f"a version has values that BC never had\n{version}\n{states}"

    def _check_current(self, rows, current, mapped):
        in_table, in_history = ({_record(row): row for row in side} for side in (rows, current))
        assert in_table.keys() == in_history.keys(), f"the current versions are not the table's rows\n{rows}\n{current}"
        for record, row in in_table.items():
            version = in_history[record]
            names = row.keys() - {"_deleted", "_deleted_at"}
            assert all(name in version for name in names & mapped), f"the history lacks a column\n{version}"
            differing = {name for name in names & version.keys() if row[name] != version[name]}
            assert differing <= self._emptying, f"a current version differs from the table's row\n{row}\n{version}"


def _record(row):
    """An endpoint whose key is no GUID knows a record by that key."""
    return row["_company"], str(row["F1"] if "_id" in row else row.get("SystemId") or row["id"])


def _check_periods(timeline):
    assert sum(each[TO] is None for each in timeline) <= 1, f"a record has two current versions\n{timeline}"
    for version in timeline:
        is_forward = version[TO] is None or _moment(version[FROM]) < _moment(version[TO])
        assert is_forward, f"a period is empty or backwards\n{version}"
    for earlier, later in itertools.pairwise(timeline):
        is_apart = earlier[TO] is not None and _moment(earlier[TO]) <= _moment(later[FROM])
        assert is_apart, f"two periods overlap\n{earlier}\n{later}"


def _moment(value):
    return datetime.fromisoformat(str(value))
