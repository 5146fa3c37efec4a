"""The project's [agent]."""

import pytest

from bcdesk.agent.service_tasks import agent_name
from bcdesk.model.errors import InputError
from bcdesk.project import FILE_NAME, Project


def with_agent(project, keys):
    project.path(FILE_NAME).write_text(f"{project.text}\n[agent]\n{keys}\n", "utf-8")
    return Project.open(project.folder)


def test_a_pasted_name_is_the_one_that_was_meant(project):
    assert agent_name(with_agent(project, 'Name = " BI\xa0Søren "')) == "BI Søren"


def test_the_default_name_fits_bc(project):
    named = project.save(project.settings.model_copy(update={"name": "Müller " * 20}))

    assert len(agent_name(named)) in (49, 50)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("poll_seconds = 60", "Set lease_seconds to 180 or more"),
        ("max_tasks = 0", r"max_tasks in \[agent\]"),
        (f'name = "{"x" * 51}"', "at most 50 characters"),
        ("take_task = true", "take_tasks"),
    ],
)
def test_a_mistake_is_named(project, keys, said):
    with pytest.raises(InputError, match=said):
        with_agent(project, keys)
