import pytest

from bcdesk.files.writing import atomic_replacement, write_text
from bcdesk.model.errors import BcdeskError, InputError
from bcdesk.project import Project, TableSettings


def with_tables(project, *tables):
    return project.save(project.settings.model_copy(update={"tables": tables}))


def test_saving_the_same_settings_changes_nothing(opened, sample):
    project = opened()
    assert project.save(project.settings).text == sample


def test_a_changed_value_changes_only_its_line(opened, sample):
    project = opened()
    source = project.settings.source.model_copy(update={"user": "bob"})
    project.save(project.settings.model_copy(update={"source": source}))
    assert (project.folder / "bcdesk.toml").read_text("utf-8") == sample.replace('"ann"', '"bob"')


def test_tables_keep_their_comments_when_others_come_and_go(opened):
    project = opened()
    item, entries = TableSettings(table=27, view='WHERE("No."=FILTER(1\\2))'), project.settings.tables[1]
    saved = with_tables(project, entries, item)
    assert Project.open(project.folder).settings.tables == (entries, item)
    assert "# The big one\n[[tables]]\ntable = 17  # entries" in saved.text
    assert "# customers" not in saved.text


def test_a_new_key_lands_in_its_table_and_not_under_the_next_ones_heading(opened, sample):
    project = opened()
    customers, entries = project.settings.tables
    saved = with_tables(project, customers.model_copy(update={"mapping": "c.json"}), entries)
    assert saved.text == sample.replace('"Customer"\n', '"Customer"\nmapping = "c.json"\n')


def test_two_entries_of_one_table_keep_their_own_comments(opened, sample):
    project = opened(sample.replace("table = 17", "table = 18"))
    assert 'table = 18  # entries\noutput = "GL_Entry"' in with_tables(project, project.settings.tables[1]).text


def test_every_table_can_be_removed(opened):
    assert Project.open(with_tables(opened()).folder).settings.tables == ()


@pytest.mark.parametrize(
    "text",
    [
        'source.url = "https://bc/BC"\nsource.auth = "basic"\nsource.user = "a"\ndestination.connect = "x"\n',
        'source = {url = "https://bc/BC", auth = "basic", user = "a"}\ndestination = {connect = "x"}\ntables = []',
        '[[tables]]\ntable = 3\n[source]\nurl = "https://bc/BC"\nauth = "basic"\nuser = "a"\n[[tables]]\ntable = 4\n'
        '[destination]\nconnect = "x"\nschema_name = "old"',
    ],
    ids=["dotted", "inline", "scattered"],
)
def test_other_toml_layouts_are_saved_with_their_meaning(opened, text):
    old = opened(text).settings
    new = old.model_copy(
        update={
            "name": "New",
            "source": old.source.model_copy(update={"retries": 2}),
            "destination": old.destination.model_copy(update={"schema_name": "bc"}),
            "tables": (*old.tables, TableSettings(table=18)),
        }
    )
    assert Project.open(opened(text).save(new).folder).settings == new


def test_an_edit_from_outside_is_overwritten_only_on_request(opened, sample):
    project = opened()
    edited = opened(sample + "# Added elsewhere\n")
    with pytest.raises(InputError, match="changed by something else"):
        project.save(project.settings)
    assert Project.open(project.folder) == edited
    assert project.save(project.settings, overwrite=True).text == sample


def test_settings_that_could_not_be_read_back_are_not_written(opened):
    project = opened()
    with pytest.raises(InputError, match="number 1"):
        with_tables(project, TableSettings.model_construct(table=0))
    assert Project.open(project.folder) == project


def test_a_project_is_never_created_over_another(opened):
    project = opened()
    with pytest.raises(InputError, match="already holds a project"):
        Project.create(project.folder, project.settings)


def test_a_write_that_fails_leaves_the_old_file_and_no_scratch(tmp_path):
    def fill_the_disk():
        with atomic_replacement(tmp_path / "file") as scratch:
            scratch.write_text("half")
            raise OSError(28, "No space left on device")

    write_text(tmp_path / "file", "old")
    with pytest.raises(BcdeskError, match="No space left"):
        fill_the_disk()
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"file": "old"}
