"""From an empty window to a verified load, against a BC that runs the AL which the window installs in it."""

from decimal import Decimal

import pytest

from bcdesk.al_apps.apps import CONNECTOR
from tests.al.server import shipped


@pytest.mark.through_al
def test_from_new_project_to_a_verified_load(start, bare_bc, release, tmp_path, shared_keyring, query):
    bc, folder = bare_bc, tmp_path / "Contoso"
    user = start()
    user.click("New project")
    user.fill("Customer", "Contoso")
    user.fill("Folder", str(folder))
    user.click("Continue")

    user.fill("Address", bc.url)
    user.click("Basic")
    user.fill("User", "demo")
    user.fill("Access key", "demo")
    for name in ("Next", "Install", "Accept"):
        user.click(name)
    user.see("3 of 3 ticked")
    user.click("Untick all")
    user.tick("Companies", bc.companies[1])
    for name in ("Next", "SQLite file", "Next"):
        user.click(name)
    user.row("Tables to copy", "G/L Entry")
    for name in ("Report views", "Next", "Start the load"):
        user.click(name)
    user.see("Proving the copy")
    user.see("Shall the copy keep itself up to date?")

    # The AL that answered is the AL in the package that the window uploaded.
    assert [package.content for package in bc.uploads] == [release]
    assert bc.session.program is not shipped(CONNECTOR)
    in_bc = [(entry, Decimal(amount)) for entry, amount in bc.rows(17, [1, 17], bc.companies[1])]
    copied = query(folder, 'SELECT "Entry_No", "Amount" FROM "GL_Entry" ORDER BY 1')
    assert [(entry, Decimal(amount)) for entry, amount in copied] == in_bc != []
