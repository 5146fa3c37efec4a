"""Histories of a table that counts as large, so that it is searched in key ranges and counted in the cheap ways."""

import json
from dataclasses import replace

from tests.histories.machine import History


class LargeHistory(History):
    DISTURBED_REQUESTS = 40

    def _choose_source(self, random):
        self.site.limits = replace(self.site.limits, counted_together_rows=1, scan_rows=random.choice([2, 3, 50]))
        self.work_within_a_request = lambda: None
        has_version_key = random.random() < 0.5
        if has_version_key:
            self.bc.steps([{"do": "add_version_key", "table": self.subject.table}])
        if random.random() < 0.5:
            # Each of the cheap counts has one race that can deceive it, which the usual moods seldom bring about.
            self.mood = "posting and deleting" if has_version_key else "renumbering"
            self.view = next(iter(self.subject.views))
            self.site.configure("source", page_rows=2)
        self._take_counts_one_at_a_time()

    def _take_counts_one_at_a_time(self):
        """The demo answers a request at one moment. BC does not, and a count by subtraction must allow for that."""
        database = self.bc._database
        answer = database.answer

        def answer_in_turn(operation, company, text, scanned):
            request = json.loads(text)
            selections = request.get("selections", [])
            if len(selections) != 3 or selections[0] != selections[2] or "maxMs" in request:
                return answer(operation, company, text, scanned)
            replies, ids = [], []
            for number, selection in enumerate(selections):
                if number:
                    self.work_within_a_request()
                ids.append({system_id for (system_id,) in self.bc.rows(self.subject.table, [2_000_000_000])})
                replies.append(answer(operation, company, json.dumps(request | {"selections": [selection]}), scanned))
            # This is the one case that the counts cannot show. The next sync must then find the deletion.
            self.may_hide_a_deletion |= bool(ids[1] - ids[0] and ids[1] - ids[2])
            counts = [reply["counts"][0] for reply in replies]
            return replies[-1] | {"bound": replies[0]["bound"], "counts": counts}

        database.answer = answer_in_turn
