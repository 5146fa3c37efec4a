"""Histories in which an administrator changes the table between runs, and a second project tries to write it."""

from dataclasses import replace

import pytest

from tests.histories.administrator import Administrator
from tests.histories.machine import History, kill_at


class SharedDatabaseHistory(History):
    def _choose_source(self, random):
        self.administrator = Administrator(self.site.database, self.subject, self.bc.companies[0])
        self._may_be_blamed = False
        self._backed_up_under = None

    def _before_run(self, random):
        """Every step begins with a sync, so that there is a table to change, and a backup that has aged."""
        administrator = self.administrator
        self._run("sync", confirm=True)
        if self._backed_up_under != self._circumstances() or random.random() < 0.3:
            administrator.back_up()
            self._backed_up_under = self._circumstances()
        list(self.business.work(random, self.mood, random.randint(1, 3)))
        if random.random() < 0.7:
            self._run("sync", confirm=True)
        if self._backed_up_under != self._circumstances():
            administrator.discard_backup()
        if random.random() < 0.2:
            self._try_a_second_project()
        for _ in range(random.choice([0, 1, 1, 1, 2])):
            administrator.meddle(random)
            self._note_tampering()
            self._may_be_blamed = True
        if random.random() < 0.4:
            with pytest.MonkeyPatch.context() as patch:
                kill_at(patch, random.randint(2, 6))
                self._run("sync", expect=None)
            self._run("sync", confirm=True)
            assert self._in_sql() == self._in_bc(), "the sync after a killed one did not mend the copy"

    def _circumstances(self):
        return self.business.restores, tuple(self.fields), self.mask.is_on

    def _try_a_second_project(self):
        first, before = self.site.project, self._in_sql()
        entry = first.settings.tables[0].model_copy(update={"mapping": str(first.path("map.json"))})
        self.site.project = replace(first, folder=first.folder.with_name("second"))
        self.site.project.folder.mkdir(exist_ok=True)
        self.site.configure(tables=(entry.model_copy(update={"view": f"WHERE(Field1=1({self.subject.key(1)}))"}),))
        state = self.site.sync(expect=None)
        self.site.project = first
        assert self._in_sql() == before, "a second project changed the copy"
        assert [each.code for each in state.problems] == ["held.owner"], "a second project was not held"

    def _run(self, command, **options):
        state = super()._run(command, **options)
        is_blamed = any(warning.startswith("Something else has") for warning in state.warnings)
        assert self._may_be_blamed or not is_blamed, "bcdesk's own writes were taken for an outside change"
        if state.exit_code == 0:
            self._may_be_blamed = False
        return state
