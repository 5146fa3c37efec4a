"""Taking values out of journals, logs and the SQLite file."""

import os
from dataclasses import replace

from bcdesk.destinations.free_space import clear_free_space
from bcdesk.health.scrubbing import Quotations, scrub, stored_verdicts
from bcdesk.journal import list_runs
from bcdesk.planning.connect import open_destination
from tests.support.databases import on


def test_only_whole_words_are_overwritten_and_short_ones_only_in_quotes():
    quotations = Quotations(["Anna", "Ås", "x" * 70, " "])

    assert quotations.from_text('Anna, Annabel, Ås and "Ås"') == '****, Annabel, Ås and "***"'
    assert quotations.from_text(f'holds "{"x" * 60}"') == f'holds "{"*" * 60}"'
    assert quotations.from_json({"company": "Anna", "problem": {"code": "Anna", "what": "Anna"}}) == {
        "company": "Anna",
        "problem": {"code": "Anna", "what": "****"},
    }


@on("sqlite")
def test_a_journal_keeps_its_size_its_time_and_its_counts(site):
    site.copy(site.customers())
    site.sync()
    site.sql("""UPDATE "Customer" SET "Name" = 'Planted name' WHERE "No" = '10000'""")
    site.run("verify", expect=3)
    site.sync()
    journal = next(run.journal for run in list_runs(site.project.logs) if run.command == "verify")
    os.utime(journal, (1000, 1000))
    size = journal.stat().st_size

    def without_differences(_, verdict):
        return replace(verdict, differences=[])

    assert scrub(site.project, None, change_verdict=without_differences, dry_run=True).files == [journal]
    assert b"Planted" in journal.read_bytes()
    with open_destination(site.project) as destination:
        assert scrub(site.project, destination, ["Planted name"], without_differences).files == [journal]
        clear_free_space(destination.session)
        assert destination.companies()

    assert b"Planted" not in journal.read_bytes()
    assert (journal.stat().st_size, journal.stat().st_mtime) == (size, 1000)
    assert sum(verdict.different for _, verdict in stored_verdicts(site.project)) == 1
