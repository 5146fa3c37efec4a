"""Texts that hold a lone surrogate. The demo cannot store one, so a private character stands in for it there."""

import re
from dataclasses import replace

import pytest

from bcdesk.bc import http
from bcdesk.demo.service import WebServices
from bcdesk.planning.connect import open_source
from tests.support.site import insert, modify, problem

HALF = "\ue000"
TABLE = 50103


@pytest.fixture
def cut_emoji(site, monkeypatch):
    respond = WebServices.respond

    def with_surrogates(service, request):
        body = re.sub(rb"\\ud83d(?!\\ude)", HALF.encode(), request.body)
        reply = respond(service, replace(request, body=body))
        reply.body = reply.body.replace(HALF.encode(), rb"\ud83d")
        return reply

    monkeypatch.setattr(WebServices, "respond", with_surrogates)
    names = ["a", f"b{HALF}", "ba", f"c{HALF}", "ca 😀", HALF]
    site.steps({"do": "truncate", "table": TABLE}, *(insert(TABLE, {1: name, 11: f"x{HALF}"}) for name in names))
    site.copy(site.table(TABLE, "Paths"))
    site.change("source", page_rows=1)
    return sorted(name.replace(HALF, "\ufffd") for name in names)


def folders(site):
    return sorted(row["Folder"] for row in site.database.records('SELECT * FROM "Paths"'))


def test_the_half_is_stored_as_the_replacement_character_and_cursors_go_back_unchanged(site, cut_emoji):
    [warning] = site.load().warnings
    assert f"table {TABLE}" in warning
    assert folders(site) == cut_emoji
    cursors = "".join(request.get("cursor", "") for request in site.requests("Rows"))
    assert HALF in cursors
    assert "\ufffd" not in cursors
    site.steps(modify(TABLE, [f"b{HALF}", "", ""], {11: f"y{HALF}"}))
    site.sync()
    assert site.value("""SELECT "Description" FROM "Paths" WHERE "Folder" = 'b\ufffd'""") == "y\ufffd"
    assert site.verify().is_equal


def test_a_load_resumes_from_a_cursor_that_holds_one(site, cut_emoji, monkeypatch):
    monkeypatch.setattr(http, "FIRST_DELAY", 0)
    refuse = [{"kind": "status", "status": 400}]
    site.before("Rows", lambda: site.bc.faults(refuse), when=lambda request: f"c{HALF}" in request.get("cursor", ""))
    site.load(expect=1)
    site.bc.faults([])
    site.load()
    assert f"c{HALF}" in site.requests("Rows")[0]["cursor"]
    assert folders(site) == cut_emoji


def test_a_row_is_looked_up_by_the_key_that_the_copy_holds(site, cut_emoji):
    [layout] = site.layouts()
    keys = [(name, "", "") for name in [*cut_emoji, "gone\ufffd"]]
    with open_source(site.project) as source:
        rows = source.table_reader(source.companies()[0], layout).lookup_keys(keys)
    assert sorted(layout.key_of(row)[0] for row in rows) == cut_emoji


def test_two_keys_that_are_stored_alike_fail_the_table_and_say_why(site, cut_emoji):
    site.steps(insert(TABLE, {1: "b\ufffd"}))
    error = problem(site.load(expect=1))
    assert "half of a character" in str(error)
    assert "Rename" in error.next_step
