"""Saving a draft: what is written, in which order, and what stays an edit."""

from dataclasses import replace

import pytest

from bcdesk.mapping import MappingFile
from bcdesk.model.errors import InputError
from bcdesk.project import FILE_NAME, Project, TableSettings
from bcdesk.project.mappings import MappingEdit
from bcdesk.secrets.project_secrets import secret_for
from bcdesk.setup.draft import ProjectDraft
from bcdesk.setup.mistakes import DraftMistake
from bcdesk.setup.saving import save_draft

NEW = ProjectDraft(url="https://bc.example/BC", auth="basic", user="sync", tables=(TableSettings(table=18),))
HOOK = "https://hooks.example/planted"


@pytest.fixture
def project(tmp_path):
    return save_draft(tmp_path, None, NEW).project


@pytest.fixture
def draft(project):
    return ProjectDraft.of(project.settings)


def with_column(draft, name, path="customer.json"):
    mapping = MappingFile.parse(f'{{"Customer": [{{"FieldNo": 1, "FieldName": "No.", "MappedName": "{name}"}}]}}')
    return draft.with_mapping(path, MappingEdit(path, mapping, None)).with_table(0, mapping=path)


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_new_project_is_created_with_its_mapping_and_nothing_stays_an_edit(tmp_path):
    draft = with_column(replace(NEW, url="https://businesscentral.dynamics.com/t.example/Live?company=A"), "Id")

    saved = save_draft(tmp_path, None, draft)

    project = Project.open(tmp_path)
    assert project.settings.source.companies == ("A",)
    assert project.mapping("customer.json").entries[0].mapped_name == "Id"
    assert saved.with_later_edits(draft) == ProjectDraft.of(project.settings)


def test_a_new_project_does_not_take_the_folder_of_another(project):
    before = files_in(project.folder)

    with pytest.raises(InputError, match="already holds a project"):
        save_draft(project.folder, None, with_column(NEW, "Id"))

    assert files_in(project.folder) == before


def test_secrets_go_to_the_keyring_and_to_no_file(project, draft, vault):
    connect = "postgresql://loader:planted-sql@db/replica"
    draft = replace(draft, secret="planted-key", connect=connect).with_secret("teams", HOOK)

    saved = save_draft(project.folder, project, draft)

    stored = [secret_for(saved.project, kind).find() for kind in ("source", "destination", "teams")]
    assert stored == ["planted-key", "planted-sql", HOOK]
    assert not any(b"planted" in content for content in files_in(project.folder).values())
    assert saved.with_later_edits(draft) == ProjectDraft.of(saved.project.settings)


def test_without_a_keyring_the_settings_are_saved_and_the_secrets_stay_edits(project, draft):
    draft = replace(draft, name="Renamed", secret="key").with_secret("teams", HOOK)

    saved = save_draft(project.folder, project, draft)

    assert saved.keyring_error
    assert Project.open(project.folder).name == "Renamed"
    assert saved.with_later_edits(draft) == draft


def test_edits_that_are_made_during_the_save_stay_and_can_be_saved(project, draft, vault):
    first = with_column(replace(draft, secret="first"), "Id").with_secret("teams", HOOK)
    saved = save_draft(project.folder, project, first)

    second = saved.with_later_edits(with_column(replace(first, name="Later", secret="second"), "Key"))

    assert (second.name, second.typed_secrets) == ("Later", {"source": "second"})
    project = save_draft(project.folder, saved.project, second).project
    assert project.mapping("customer.json").entries[0].mapped_name == "Key"


@pytest.mark.parametrize(("name", "code"), [(FILE_NAME, "project.changed"), ("second.json", "mapping.changed")])
def test_no_file_is_written_if_one_was_changed_outside(project, draft, name, code):
    draft = with_column(with_column(draft, "Id"), "Id", "second.json")
    (project.folder / name).write_text(f"{project.text}\n# Theirs\n")
    before = files_in(project.folder)

    with pytest.raises(InputError) as refused:
        save_draft(project.folder, project, draft)

    assert refused.value.code == code
    assert files_in(project.folder) == before


@pytest.mark.parametrize(
    ("edit", "key", "what"),
    [
        (lambda draft: draft.with_setting("monitor", "max_waiting", "lots"), "max_waiting", "MAX_WAITING is not a"),
        (lambda draft: draft.with_setting("alerts", "mail_to", ("it@example.com",)), "mail_to", "needs SMTP_HOST"),
        (lambda draft: draft.with_secret("slack", "hooks.example"), "slack", "SLACK is not a web address"),
        (lambda draft: draft.with_secret("mail", "planted"), "mail", "has no user"),
        (lambda draft: draft.with_secret("fleet", "planted"), "fleet", "takes no password"),
    ],
)
def test_a_mistake_is_named_in_the_callers_words_and_nothing_is_saved(project, draft, vault, edit, key, what):
    before = files_in(project.folder)

    with pytest.raises(DraftMistake, match=what) as refused:
        save_draft(project.folder, project, edit(with_column(replace(draft, secret="key"), "Id")), str.upper)

    assert refused.value.key == key
    assert (files_in(project.folder), vault) == (before, {})
