"""Profiles in the window, from saving one to taking its changes."""

from bcdesk.mapping import MappingFile
from bcdesk.profiles.link import profile_status
from bcdesk.profiles.saving import save_profile
from bcdesk.project import Project, TableSettings

MAPPING = '{"Customer": [{"FieldNo": 1, "FieldName": "No.", "MappedName": "Id"}]}'
REVIEW = "What the profile changes"


def connect(user, bc, folder):
    user.fill("Customer", folder.name)
    user.fill("Folder", str(folder))
    user.click("Continue")
    user.until(lambda: user.window.view)
    assert user.entry("Address").text() == ""
    user.fill("Address", bc.url)
    user.click("Basic")
    user.fill("User", "demo")
    user.fill("Access key", "demo")
    user.click("Next")
    user.see("3 of 3 ticked")
    user.click("Next")
    user.click("SQLite file")
    user.click("Next")


def listed(user, name):
    return "\n".join(": ".join(row) for row in user.rows(name))


def files_in(folder):
    return {path: path.read_bytes() for path in folder.glob("bcdesk*")}


def test_a_second_customer_takes_a_profile_and_then_its_change_with_an_override_kept(
    start, with_tables, bc, tmp_path, vault
):
    first = with_tables({"table": 18, "mapping": "maps/c.json", "companies": bc.companies[:1]})
    MappingFile.parse(MAPPING).write(first.path("maps/c.json"))
    profile, folder = tmp_path / "Standard", tmp_path / "Fabrikam"
    user = start(first, "Settings/Profile")
    user.see("No profile")
    user.click("Save as a profile…")
    user.fill("Profile's folder", str(profile))
    user.click("Save the profile")
    user.see("Saved revision 1 of Standard")
    assert "companies in Table 18" in listed(user, "Left out of the profile")
    user.click("Close")
    user.see("up to date with its profile")

    user.window.opener.close_project()
    user.click("New from a profile")
    user.fill("Profile's folder", str(profile))
    connect(user, bc, folder)
    user.row("Plan", "Customer")
    second = Project.open(folder)
    (table,) = second.settings.tables
    assert (table.companies, second.mapping(table.mapping).entries[0].mapped_name) == ((), "Id")

    tables = (*first.settings.tables, TableSettings(table=27), TableSettings(table=59999))
    monitor = first.settings.monitor.model_copy(update={"max_waiting": 500})
    save_profile(first.save(first.settings.model_copy(update={"tables": tables, "monitor": monitor})), profile)
    user.click("Finish later")
    user.go("Settings/Status limits")
    user.fill("Maximum backlog", "7")
    user.go("Settings/Profile")
    user.see("the profile is now at revision 2")
    assert user.missed_by_tab() == []
    user.click("Update…")
    user.click("Save and update")
    user.see("Take revision 2 of Standard?")
    review, before = listed(user, REVIEW), files_in(folder)
    assert "Change: Table 27: added" in review
    assert "max_waiting stays 7" in review
    assert "Note: Table 59999 is left out" in review
    assert "load" in " ".join(user.about(REVIEW, "Change")).lower()
    user.click("Cancel")
    user.wait_until_idle()
    assert files_in(folder) == before

    user.click("Update…")
    user.click("Apply")
    user.see("up to date with its profile")
    user.wait_until_idle()
    settings, workspace = Project.open(folder).settings, user.window.view.workspace
    assert ([entry.table for entry in settings.tables], settings.monitor.max_waiting) == ([18, 27], 7)
    assert (workspace.draft.tables, workspace.is_edited) == (settings.tables, False)
    assert [row[0] for row in user.rows("Overrides and notes")] == ["Override", "Note"]


def test_a_profile_that_cannot_be_read_changes_nothing(start, ledger, tmp_path):
    file = tmp_path / "Standard" / "profile.toml"
    save_profile(ledger, file.parent)
    file.unlink()
    before = files_in(ledger.folder)
    user = start(ledger, "Settings/Profile")
    user.see("The profile cannot be read")
    outcome = user.page.part("Profile").outcome
    for text, message in ((None, "profile.toml"), ("[[tables", "TOML"), ('version = 99\nname = "A"', "version 99")):
        if text:
            file.write_text(text)
        user.click("Update…")
        user.wait_until_idle()
        assert message in outcome.problem.what

    user.window.opener.from_profile()
    user.fill("Profile's folder", str(file.parent))
    user.fill("Customer", "Fabrikam")
    user.fill("Folder", str(tmp_path / "Fabrikam"))
    user.click("Continue")
    user.see("version 99")
    assert files_in(ledger.folder) == before
    assert not (tmp_path / "Fabrikam").exists()


def test_the_set_up_takes_a_profiles_folder_in_place_of_the_purposes(start, with_tables, bc, tmp_path, vault):
    profile, folder = tmp_path / "Standard", tmp_path / "Fabrikam"
    save_profile(with_tables({"table": 27}, {"table": 59999}), profile)
    user = start()
    user.click("New project")
    connect(user, bc, folder)
    user.see("linked to the profile Finance")
    user.click("A profile's folder…")
    user.choose_file(profile)
    user.click("Apply")
    user.see("linked to the profile Standard")
    user.see("Table 59999 is left out")
    user.click("Next")
    user.row("Plan", "Item")
    assert [entry.table for entry in Project.open(folder).settings.tables] == [27]

    user.click("Finish later")
    user.go("Settings/Profile")
    user.click("Link to a profile…")
    user.choose("Profile", "Inventory")
    user.click("Show the changes")
    user.click("Apply")
    user.see("It ships with bcdesk.")
    assert (profile_status(folder).name, profile_status(folder).state) == ("Inventory", "current")
