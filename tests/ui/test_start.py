from PySide6.QtWidgets import QPlainTextEdit

from bcdesk.project import Project, TableSettings


def test_a_recent_project_opens_with_one_click(start, project):
    start(project).window.close()
    user = start()
    user.select("Recent projects", "CRONUS demo")
    user.see("6 tables are not loaded yet")


def test_scripts_are_imported_with_what_they_leave_out_and_a_report(start, bc, tmp_path, vault):
    script = tmp_path / "RunBCCL.cmd"
    script.write_text(
        'BCCL -t getdata -s table=18 -o Clients --sqlconnect "sqlite:///c.db"\nBCCL -t putdata -s table=18\n'
    )
    user = start()
    user.click("Import BCCL scripts")
    user.choose_file(script)
    user.fill("Customer", "Contoso")
    user.fill("Folder", str(tmp_path / "imported"))
    user.click("Continue")
    user.until(user.dialog.problem.isVisible)
    for name, text in {"Address": bc.url, "Company": bc.companies[0], "User": "demo"}.items():
        user.fill(name, text)
    user.click("Continue")
    user.see("Imported, except for 1 line")
    assert "putdata" in user.find(QPlainTextEdit, "Import report").toPlainText()
    user.click("Open the project")
    user.until(lambda: user.window.view)

    assert user.entry("Customer").text() == "Contoso"
    assert [each.output for each in user.window.view.workspace.draft.tables] == ["Clients"]
    user.go("Files")
    user.click("BCCL import report")
    assert "putdata" in user.find(QPlainTextEdit, "Import report").toPlainText()


def test_an_import_asks_before_it_changes_a_table_that_the_project_has(start, project, tmp_path, vault):
    entry = TableSettings(table=18, mapping="mapping/Customer.json", view="WHERE(Blocked=CONST(0))", keep_deleted=True)
    project = project.save(project.settings.model_copy(update={"tables": (entry,)}))
    script = tmp_path / "RunBCCL.cmd"
    script.write_text("BCCL -t getdata -s table=18 -o Customer\n")
    user = start()
    user.click("Import BCCL scripts")
    user.choose_file(script)
    user.fill("Customer", "Another name")
    user.fill("Folder", str(project.folder))
    importing = user.dialog

    def reach_the_question():
        user.click("Continue")
        user.see("already holds this project")
        user.click("Add the tables")
        user.see("keep_deleted would be turned off")

    reach_the_question()
    user.click("Cancel")
    user.until(lambda: user.dialog is importing)
    assert Project.open(project.folder).text == project.text

    reach_the_question()
    user.click("Replace and import")
    user.see("The scripts are imported")
    after = Project.open(project.folder)
    assert (after.name, after.settings.tables) == (
        project.name,
        (TableSettings(table=18, output="Customer", adopt=True),),
    )
