"""No business value gets into a support bundle, and what helps to find a fault does."""

import json
import zipfile

import pytest

from bcdesk.diagnostics.support import write_support
from bcdesk.journal import list_runs
from tests.support.databases import on

VALUE = "Zq7 Private"


@pytest.fixture
def bundle(site, vault, tmp_path):
    def write(**limits):
        write_support(site.project.folder, tmp_path / "support.zip", **limits)
        with zipfile.ZipFile(tmp_path / "support.zip") as archive:
            texts = {name: archive.read(name).decode() for name in archive.namelist()}
        assert [name for name, text in texts.items() if "Zq7" in text] == []
        return texts

    return write


def events(text):
    return [json.loads(line) for line in text.splitlines()]


def newest_journal(site, texts):
    return events(texts[f"logs/{list_runs(site.project.logs)[0].journal.name}"])


@on("sqlite", "postgres")
@pytest.mark.parametrize("value", [VALUE, f"a\u2028{VALUE}\x85{VALUE}"], ids=["plain", "line separators"])
def test_a_verify_leaves_its_counts_and_none_of_its_values(site, bundle, value):
    site.copy(site.entries())
    site.load()
    site.sql(f"""UPDATE "GL_Entry" SET "Description" = '{value}'""")
    verdict = site.verify(expect=3)
    assert "Zq7" in list_runs(site.project.logs)[0].journal.read_text("utf-8")

    (verified,) = [each for each in newest_journal(site, bundle()) if each["event"] == "verified"]

    assert verified["unit"]["output"] == "GL_Entry"
    assert verified["verdict"]["different"] == verdict.different == 1000
    assert not {"differences", "totals", "note"} & set(verified["verdict"])


@on("sqlite")
def test_an_error_that_quotes_a_value_leaves_its_code(loaded, bundle):
    loaded.bc.faults([{"kind": "status", "status": 400, "message": f"Customer {VALUE} is blocked."}])
    assert VALUE in str(loaded.sync(expect=1).problems)

    assert newest_journal(loaded, bundle())[-1]["problem"]["code"] == "bc.refused"


@on("sqlite")
def test_a_long_or_damaged_journal_keeps_its_start_and_end(loaded, bundle):
    detail = f'  File "C:\\{VALUE}\\bcdesk\\bc\\http.py", line 7, in get\nKeyError: {VALUE}'
    message = json.dumps({"event": "message", "level": "info", "text": VALUE, "detail": detail, "new": VALUE})
    with list_runs(loaded.project.logs)[0].journal.open("a") as file:
        file.write(f"{message[20:]}\n{message}\n{message[:-3]}")

    first, *last = newest_journal(loaded, bundle(max_events=5))

    assert first["event"] == "run_started"
    assert last == [
        {"event": "unreadable"},
        {"event": "message", "level": "info"},
        {"event": "frame", "source": "bc/http.py:7"},
        {"event": "exception", "type": "KeyError"},
        {"event": "unreadable"},
    ]


@on("sqlite")
def test_the_other_logs_and_the_settings_give_no_value_either(loaded, bundle):
    logs, problem = loaded.project.logs, {"code": "bc.refused", "what": VALUE, "next_step": VALUE}
    notes = {
        "alerts.json": {"told": {"mail": {VALUE: {"what": VALUE}}}, "failures": {"mail": problem}},
        "agent.json": {"status": "running", "problem": problem, "tasks": [{"message": VALUE}]},
        "account-test.json": {"at": "", "checks": [{"status": "failed", "code": "bc.refused", "detail": VALUE}]},
    }
    for name, note in notes.items():
        (logs / name).write_text(json.dumps(note))
    (logs / "RunBCCL.log").write_text(f"==== RunBCCL, now\n{VALUE}\nError: {VALUE}\n")
    (logs / "Agent.log").write_text(f"==== Agent, now\n2026-01-02 03:04:05 Warning: {VALUE}\n")
    list_runs(logs)[0].output.write_text(f'  File "bcdesk/private.py", line 1, in x\nValueError: {VALUE}\n')
    loaded.copy(loaded.customers(view=f"WHERE(Name=CONST({VALUE}))"))
    loaded.change("monitor", log_ignore=(VALUE,))
    mapping = loaded.project.path(loaded.project.settings.tables[0].mapping)
    mapping.write_text(mapping.read_text().replace('"FieldNo"', f'"Note": "{VALUE}", "FieldNo"'))

    texts = bundle()

    assert all("bc.refused" in texts[f"logs/{name}"] for name in notes)
    assert events(texts["logs/RunBCCL.log"])[1:] == [{"event": "error", "log_line": 3}]
    assert events(texts["logs/Agent.log"])[1:] == [{"event": "warning", "log_line": 2, "time": "2026-01-02 03:04:05"}]
    assert events(texts[f"logs/{list_runs(logs)[0].output.name}"]) == [
        {"event": "exception", "type": "ValueError", "log_line": 2}
    ]
    assert '"Name"' in texts["mapping/1.json"]
