"""bcdesk mask, and what the handover then says."""

import html
import json
import re

import pytest

from bcdesk.bundle.building import build_bundle
from bcdesk.bundle.writing import plan_changes
from bcdesk.project import Project, TableSettings


@pytest.fixture
def mask(project, cli, vault):
    tables = (
        TableSettings(table=18, output="Customer", history=True, mask={"Phone No.": "blank"}),
        TableSettings(endpoint="api/v2.0/vendors", output="Vendors"),
    )
    project.save(project.settings.model_copy(update={"tables": tables}))

    def mask(*arguments, expect=0):
        result = cli("mask", *arguments, "--json", "--project", project.folder)
        assert result.exit_code == expect, result.output
        return json.loads(result.stdout)

    return mask


def written(project):
    return [entry.mask for entry in Project.open(project.folder).settings.tables]


def test_masks_are_set_listed_and_taken_off(mask, project, vault):
    assert not mask("set", "18", "hash", "e-mail", "--dry-run")["saved"]
    assert not vault

    result = mask("set", "Customer", "hash", "e-mail", "2")
    assert "rewrites Customer, also in its history: it hashes fields 102, 2." in result["effects"][0]
    assert len(vault) == 1
    assert [(each["field"], each["kind"]) for each in mask("list")["masks"]] == [
        ("Name", "hash"),
        ("Phone No.", "blank"),
        ("E-Mail", "hash"),
    ]

    assert "in the clear" in mask("remove", "18", "9", "Name")["effects"][0]
    assert written(project) == [{"102": "hash"}, {}]


@pytest.mark.parametrize(
    ("name", "reason"), [("No.", "primary key"), ("Credit Limit (LCY)", "only Text and Code"), ("Emial", "no field")]
)
def test_a_refused_field_changes_nothing(mask, project, name, reason):
    assert reason in mask("set", "18", "hash", "Name", name, expect=2)["problem"]["what"]
    assert written(project) == [{"Phone No.": "blank"}, {}]


def test_a_mask_on_a_field_that_is_gone_can_be_taken_off(mask, project, bc):
    bc.steps([{"do": "remove_field", "table": 18, "field": 9, "how": "delete"}])
    assert "Phone No." in mask("list", expect=1)["warnings"][0]
    mask("remove", "18", "Phone No.")
    assert written(project) == [{}, {}]


def test_all_the_suggested_are_masked_at_once(mask, project):
    offered = mask("suggest")["masks"]
    assert written(project) == [{"Phone No.": "blank"}, {}]

    assert mask("suggest", "--apply")["masks"] == offered
    customers, vendors = written(project)
    assert (customers["102"], customers["5"], vendors["displayName"]) == ("hash", "blank", "hash")
    assert mask("suggest")["masks"] == []


def test_the_handover_lists_what_is_copied_masked_and_left_out(mask, project, cli):
    def text(name):
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", project.path(name).read_text("utf-8"))).split())

    mask("set", "18", "hash", "102")
    assert cli("bundle", "--account", "SYSTEM", "--project", project.folder).exit_code == 0

    customers = text("Runbook.html").rpartition("Customer (18)")[2].partition("Vendors (")[0]
    _, copied, masked, in_clear, left_out = re.split("Copied as they|Masked:|Likely personal|Fields left", customers)
    assert masked == " 2 Phone No. (blanked) E-Mail (hashed) "
    assert ("Search Name" in copied, "Search Name" in in_clear, "Balance (LCY)" in left_out) == (True,) * 3
    assert "E-Mail" not in copied + in_clear
    for words in ("Masked: it holds a keyed hash", "Masked: it is always blank", "Customer_history"):
        assert words in text("DataDictionary.html")
    assert {change.state for change in plan_changes(build_bundle(Project.open(project.folder)))} == {"current"}
