"""A consultant's day, from an empty window to a bundle, a load and a repair."""

import sqlite3
from contextlib import closing
from decimal import Decimal
from urllib.parse import quote

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from bcdesk.project import Project


def test_a_whole_day_by_clicking(start, bc, tmp_path, shared_keyring, query):
    folder, (first, second, _) = tmp_path / "Contoso", bc.companies
    user = start()
    user.click("New project")
    user.fill("Customer", "Contoso")
    user.fill("Folder", str(folder))
    user.click("Continue")
    user.click("Finish later")

    user.fill("Address", f"{bc.url}/?company={quote(first)}&page=22")
    user.click("Basic")
    user.fill("User", "demo")
    user.fill("Access key", "demo")
    user.click("Test connection")
    user.see("Connected")
    user.tick("Companies", second)
    user.see("2 of 3 ticked")

    user.go("Data")
    user.fill("Search tables", "g/l entry")
    user.tick("Tables", "G/L Entry")
    user.fill("Search tables", "18")
    user.tick("Tables", "Customer")
    assert user.row("Fields", "Search Name")[:4] == ["3", "Search Name", "Code[100]", "Search_Name"]
    user.wait_until_idle()
    QTest.keyClick(user.type_over("Fields", "Search Name", "Alias"), Qt.Key.Key_Return)

    user.go("Schedule")
    user.go("Schedule/Handover")
    user.click("Write the files")
    user.click("Save and go on")
    user.row("Files", "Up to date")
    assert b"sync --schedule=sync" in (folder / "RunBCCL.cmd").read_bytes()

    user.go("Run")
    user.runs("Run the first load", first_load=True)

    assert user.window.windowTitle() == "[*]Contoso — Production → replica.db — bcdesk"
    assert not user.window.isWindowModified()
    assert Project.open(folder).settings.source.companies == (first, second)
    assert [row[:3] for row in user.rows("Progress")] == [
        [table, company, "Done"] for table in ("GL_Entry", "Customer") for company in (first, second)
    ]
    for company in (first, second):
        customers = query(folder, f"SELECT No, Name, Alias FROM Customer WHERE _company = '{company}'")
        assert sorted(customers) == sorted(bc.rows(18, [1, 2, 3], company))
        entries = query(folder, f"SELECT Entry_No, Amount FROM GL_Entry WHERE _company = '{company}' ORDER BY 1")
        assert len(entries) == 1000
        assert [(no, Decimal(amount)) for no, amount in entries] == [
            (no, Decimal(amount)) for no, amount in bc.rows(17, [1, 17], company)
        ]

    bc.steps([{"do": "modify", "table": 17, "key": [7], "fields": {"7": "Corrected"}}])
    user.runs("Run sync")
    entry = f"FROM GL_Entry WHERE Entry_No = 7 AND _company = '{first}'"
    (right,) = query(folder, f"SELECT Description, Amount {entry}")
    assert right[0] == "Corrected"

    # Monday: the report is wrong.
    with closing(sqlite3.connect(folder / "replica.db", isolation_level=None)) as database:
        database.execute(f"UPDATE GL_Entry SET Amount = '0.01' WHERE Entry_No = 7 AND _company = '{first}'")
    user.go("Verify")
    user.runs("Verify now", "Differences found")
    user.go("Home")
    user.see("1 with differences, 3 current")
    user.go("Verify")
    amount = f"{Decimal(right[1]):,.2f}"
    assert user.row("Differences", "7")[-4:] == [amount, "Amount", amount, "0.01"]
    user.select("Differences", "7")
    QTest.keyClick(user.page.differences.lines, Qt.Key.Key_Return)
    user.see(f"GL_Entry 7 in {first} is different in SQL")
    assert user.rows("Record")[0] == ["Amount", amount, "0.01"]
    user.click("Export report…")
    user.choose_file(tmp_path / "proof.html")
    user.wait_until_idle()
    assert "0.01" in (tmp_path / "proof.html").read_text("utf-8")

    user.click("Repair…")
    user.see(f"Database: replica.db\n\nGL_Entry in {first}: insert 0, update 1, delete 0")
    user.runs("Repair")
    assert query(folder, f"SELECT Description, Amount {entry}") == [right]
    user.go("Home")
    user.see("4 current")
    user.go("History")
    user.see("4 runs")
    assert [row[1] for row in user.rows("Runs")] == ["Repair", "Verify", "Sync", "Load"]
