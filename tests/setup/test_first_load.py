from bcdesk.project import TableSettings
from bcdesk.setup.draft import ProjectDraft
from bcdesk.setup.first_load import never_loaded


def test_a_new_filter_warns_of_deleting_unless_the_table_is_known_to_have_no_copy(project, cli):
    def with_tables(*entries):
        return project.save(project.settings.model_copy(update={"tables": entries}))

    terms, places, adopted = TableSettings(table=3), TableSettings(table=14), TableSettings(table=4, adopt=True)
    project = with_tables(terms)
    assert never_loaded(project) == [terms]
    assert cli("sync", "--project", project.folder).exit_code == 0
    project = with_tables(terms, places, adopted)
    assert never_loaded(project) == [places]

    saved = ProjectDraft.of(project.settings)
    draft = saved.with_table(1, view="WHERE(Code=CONST(BLUE))")
    assert draft.save_warnings(saved, unloaded=[draft.tables[1]]) == []
    assert "deletes the copied rows" in draft.save_warnings(saved)[0]
