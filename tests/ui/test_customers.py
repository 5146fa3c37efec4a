"""The Customers screen's profiles, versions and sandboxes."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QTableView

from bcdesk.demo.server import DemoServer
from tests.diagnostics.test_sandboxes import NO_UNITS, customer
from tests.health.test_fleet_versions import write_report


def test_thirty_customers_are_searched_and_sorted(start, tmp_path):
    for number in range(29):
        profile = {"name": "Trade", "revision": 3 if number == 7 else 4, "digest": str(number == 7)}
        write_report(tmp_path, f"Customer {number:02}", profile=profile, bc=f"26.{number}.1.0", connector="1.1.0.0")
    write_report(tmp_path, "Earlier")
    user = start()
    user.press("Ctrl+0")
    user.fill("Shared folder or database", str(tmp_path))
    user.click("Show")
    user.see("30 healthy, 1 behind a profile")
    grid = user.find(QTableView, "Customers")
    assert (user.window.width(), user.window.height(), grid.horizontalScrollBar().maximum()) == (1090, 550, 0)
    assert user.row("Customers", "Earlier")[4:8] == ["unknown", "0.9.0", "unknown", "unknown"]

    user.choose("Sort by", "Profile")
    assert user.rows("Customers")[0][4] == "Behind: Trade 3"
    header = grid.horizontalHeader()
    for first in ("26.0", "26.28"):
        QTest.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(header.sectionPosition(7) + 20, 8))
        assert user.rows("Customers")[0][7] == first
    user.fill("Search customers", "behind")
    assert [row[0] for row in user.rows("Customers")] == ["Customer 07"]
    user.see("revision 3 of the profile Trade, and the newest is 4.")
    user.fill("Search customers", "bc 19")
    user.see("No customer has those words")
    user.fill("Search customers", "")
    assert len(user.rows("Customers")) == 30


def test_this_machines_projects_are_compared_with_their_sandboxes(start, bc, tmp_path):
    with DemoServer(rows=10, environment="Sandbox") as sandbox:
        sandbox.steps([NO_UNITS])
        customer(tmp_path / "all" / "Adatum", bc, load=False)
        user = start(customer(tmp_path / "all" / "Litware", bc), "Schedule/Alerts")
        user.fill("Sandbox", sandbox.url)
        user.press("Ctrl+S")
        user.until(lambda: "sandbox =" in (tmp_path / "all" / "Litware" / "bcdesk.toml").read_text())
        user.wait_until_idle()
        user.press("Ctrl+0")
        user.click("Compare with sandboxes")
        user.click("Compare")
        user.see("1 project: 1 would stop.")

        user.fill("Folder of projects", str(tmp_path / "all"))
        user.click("Compare")
        user.see("2 projects: 1 not compared, 1 would stop.")

    user.see('Fill in "Compare with"')
    user.click("By change")
    assert user.row("Shared changes", "Unit")[1::2] == ["Stops the sync", "1: Litware"]
    user.fill("Compare with", "a/b")
    user.click("Compare")
    user.see("is no environment's name or address")
