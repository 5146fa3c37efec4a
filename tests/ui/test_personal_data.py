from bcdesk.project import Project
from bcdesk.runs.request import RunRequest
from bcdesk.runs.runner import run


def saved_tables(user):
    return Project.open(user.window.opener.workspace.folder).settings.tables


def test_a_field_is_masked_and_the_save_says_what_is_rewritten(start, with_tables, vault):
    project = with_tables({"table": 18, "output": "Customer"})
    run(project, RunRequest("load"))
    user = start(project, "Data")
    user.wait_until_idle()
    user.select("Fields", "No.")
    user.see("No. cannot be masked: it is part of the primary key")
    assert not user.offers("Blank")

    user.select("Fields", "Name")
    name = user.row("Fields", "Name")[5]
    user.click("Hash")
    assert user.row("Fields", "Name")[5:] == ["(hashed)", "Hashed"]
    assert user.missed_by_tab() == []
    user.go("Data/Preview")
    user.row("Preview", "(hashed)")
    assert name not in str(user.rows("Preview"))
    user.go("Data/Options")
    user.see("Changes between two syncs are not seen")
    user.click("Keep history")
    assert "Masked fields, History" in user.about("Tables", "Customer")[-1]

    user.click("Save")
    user.see("The next run rewrites Customer, also in its history: it hashes field 2.")
    user.click("Save anyway")
    user.wait_until_idle()
    (entry,) = saved_tables(user)
    assert (entry.mask, entry.history, len(vault)) == ({"2": "hash"}, True, 1)


def test_one_click_masks_the_suggested_fields(start, with_tables):
    user = start(with_tables({"table": 18, "output": "Customer"}, {"table": 21, "output": "Entries"}), "Data")
    workspace = user.window.opener.workspace

    user.click("Mask suggested")
    assert [bool(entry.mask) for entry in workspace.draft.tables] == [True, False]
    assert not user.offers("Mask suggested")
    user.click("Mask in all tables")
    user.until(lambda: workspace.draft.tables[1].mask.get("8") == "hash")
