"""The plan before a first load, and the button for version keys."""

from functools import partial

from bcdesk.journal import list_runs
from bcdesk.model.control import RunControl
from bcdesk.model.limits import RunLimits
from bcdesk_ui import background


def test_a_first_load_waits_for_its_plan_to_be_accepted_and_later_syncs_have_none(start, ledger, query):
    user = start(ledger, "Run")
    user.click("Run sync")
    assert user.until(lambda: "1,000 in 1 table" in user.text and user.row("Plan", "GL_Entry"))[2] == "1,000"
    user.click("Cancel")
    user.wait_until_idle()
    assert (list_runs(ledger.logs), (ledger.folder / "replica.db").exists()) == ([], False)
    user.runs("Run the first load", first_load=True)
    user.runs("Run sync")
    assert query(ledger.folder, "SELECT COUNT(*) FROM GL_Entry") == [[1000]]


def test_a_plan_that_fails_does_not_prevent_the_load(start, ledger, bc):
    bc.faults([{"kind": "status", "status": 400, "operation": "Counts"}])
    user = start(ledger, "Run")
    user.click("Run load")
    user.see("There is no plan, but you can start the load.")
    bc.faults([])
    user.click("Start the load")
    user.run_ends("Done")


def test_the_load_can_start_while_the_plan_still_waits_for_bc(start, ledger, hold):
    released = hold("Counts")
    user = start(ledger, "Run")
    user.click("Run load")
    user.see("Counting the rows")
    user.click("Start the load")
    user.until(lambda: list_runs(ledger.logs))
    released.set()
    user.run_ends("Done")


def test_one_button_installs_the_version_keys_that_the_test_asks_for(start, project, bc, monkeypatch):
    monkeypatch.setattr(
        background, "RunControl", partial(RunControl, limits=RunLimits(version_key_rows=900, scan_rows=900))
    )
    bc.management(environmentType="Sandbox")
    user = start(project, "Settings")
    user.click("Test connection")
    user.see("about 96,000 rows a day")
    for name in ("Install version keys…", "Install", "Accept"):
        user.click(name)
    user.see("The deployment has succeeded.")
    user.until(lambda: user.offers("Install"))
    user.click("Close")
    user.see("installed for G/L Entry")
    assert not user.offers("Install version keys…")
