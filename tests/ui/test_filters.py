"""The filter pane, worked by keyboard and mouse."""

import pytest
from PySide6.QtCore import QDate, QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QCalendarWidget, QDialog, QPlainTextEdit

from bcdesk.filters.rows import FilterRow
from bcdesk_ui.filters.editor import FilterEditor
from bcdesk_ui.widgets.layout import column
from tests.ui.driver import process_events


@pytest.fixture
def pane(start, with_tables):
    """Shows the pane for the first of these tables, in a dialog of its smallest size."""

    def pane(*tables, **options):
        user = start(with_tables(*({"table": table} for table in tables)))
        workspace, dialog = user.window.view.workspace, QDialog(user.window)
        editor = FilterEditor(workspace, **options)
        editor.edited.connect(lambda view: workspace.set_draft(workspace.draft.with_table(0, view=view)))
        dialog.setLayout(column(editor))
        dialog.resize(560, 380)
        dialog.show()
        editor.show_view("", workspace.catalog().table(tables[0]))
        user.see("rows are")
        return user, editor, workspace

    return pane


def press(editor, *keys):
    for key in keys:
        QTest.keyClick(QApplication.activePopupWidget() or editor.window().focusWidget(), key)
        process_events()


def test_a_header_is_filtered_by_keyboard_and_its_lines_follow(pane):
    user, editor, workspace = pane(36, 37)
    user.entry("Field").setFocus()
    press(editor, *"ument ty", Qt.Key.Key_Return, Qt.Key.Key_Down, Qt.Key.Key_Space, Qt.Key.Key_Down, Qt.Key.Key_Space)
    press(editor, Qt.Key.Key_Return)
    assert workspace.draft.tables[0].view == "WHERE(Document Type=FILTER(Quote|Order))"
    user.see("rows match")

    press(editor, Qt.Key.Key_Tab, Qt.Key.Key_Tab, Qt.Key.Key_Space, *"statu", Qt.Key.Key_Tab, *"Opn")
    user.see('"Status" has no option "Opn"')
    press(editor, Qt.Key.Key_Backspace, *"en")
    user.see("Status cannot be carried, because the lines have no such field.")
    user.click("Filter the lines too")
    user.see("Sales Line has the same filter on Document Type.")
    assert workspace.draft.tables[1].view == "WHERE(Document Type=FILTER(Quote|Order))"

    user.click("Text")
    user.find(QPlainTextEdit, "Filter").setPlainText("Document Type=Order")
    user.click("Conditions")
    user.until(lambda: editor.rows.conditions == [FilterRow("Document Type", "Order")])
    user.click("Remove the condition")
    assert workspace.draft.tables[0].view == ""
    user.see("Only the lines are filtered on Document Type")


def test_dates_on_a_ledger_are_picked_explained_and_refused_for_the_reports(pane):
    user, editor, workspace = pane(17)
    editor.rows.rows[0].name.setText("Posting Date")
    QTest.keyClick(user.entry("Value"), Qt.Key.Key_Down)
    QTest.mouseClick(QApplication.activePopupWidget(), Qt.MouseButton.LeftButton, pos=QPoint(-30, -30))
    assert not QApplication.activePopupWidget()
    QTest.keyClick(user.entry("Value"), Qt.Key.Key_Down)
    press(editor, Qt.Key.Key_Return)
    user.find(QCalendarWidget, "From").setSelectedDate(QDate(2024, 3, 1))
    user.click("Use these dates")
    user.see("A date filter on a ledger makes balances wrong.")
    assert workspace.draft.tables[0].view == "WHERE(Posting Date=FILTER(2024-03-01..))"

    workspace.set_draft(workspace.draft.with_setting("reports", "enabled", True))
    user.fill("Value", "2025-01-01..")
    user.see("refused, because the reports need every row of G/L Entry")

    editor.show_view("WHERE(Description=CONST(A*))", editor.box.table)
    user.see("This filter can only be shown as text.")
    assert user.find(QPlainTextEdit, "Filter").toPlainText() == "WHERE(Description=CONST(A*))"


def test_an_export_may_have_a_look_back_window(pane):
    user, editor, _ = pane(18, for_export=True)
    editor.show_view("WHERE(SystemModifiedAt=FILTER({today(-7)}..))", editor.box.table)
    user.see("rows match")
