"""How long the window's event loop stalls: python -m tests.benchmarks.window [--rows N] [--cpu]. The limit is 50 ms.

A timer asks for a turn every millisecond, and the longest wait between two turns is the stall. It includes painting,
and any time that the process was not given a core, so run it on a machine with nothing else to do. The second figure
is the most CPU time that the window's thread used between two turns. It leaves out waits for the disk and for other
threads, but other programs hardly change it, and `--cpu` judges by it.
"""

import argparse
import os
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QComboBox, QLineEdit, QTableView
from shiboken6 import isValid

from bcdesk.demo.launch import running_demo
from bcdesk.diagnostics.catalog import Catalog
from bcdesk.journal import FORMAT_VERSION, JournalWriter, RunFiles, new_run_id
from bcdesk.model import events
from bcdesk.planning.browsing import new_entry
from bcdesk.setup.progress import STEPS
from bcdesk_ui.app import keep_responsive
from bcdesk_ui.background import BackgroundWorker
from bcdesk_ui.frame.project_view import PAGES
from bcdesk_ui.frame.window import MainWindow
from bcdesk_ui.limits import WindowLimits
from bcdesk_ui.preferences import Preferences
from bcdesk_ui.run.load_plan import LoadPlanDialog
from bcdesk_ui.theme import Theme
from tests.ui.driver import Driver, qt_event_loop

LIMIT = 0.050


class Bench:
    def __init__(self, window, theme):
        self.window, self.theme = window, theme
        self.stalls = {}
        """The longest wait and the most CPU time of each step, in seconds."""
        self._turns = []
        self._timer = QTimer(timerType=Qt.TimerType.PreciseTimer, timeout=self._turn)

    def _turn(self):
        self._turns.append((time.perf_counter(), time.thread_time()))

    @contextmanager
    def measuring(self, name):
        self._turns = []
        self._turn()
        self._timer.start(1)
        yield
        self.wait(0.3)
        self._timer.stop()
        waits, used = (
            [later - earlier for earlier, later in pairwise(clock)] for clock in zip(*self._turns, strict=True)
        )
        self.stalls[name] = max(waits), max(used)
        over = sum(wait > LIMIT for wait in waits)
        figures = f"{max(waits) * 1000:5.0f} ms {max(used) * 1000:5.0f} ms CPU"
        print(f"{name:<56}{figures}  {over} over the limit in {sum(waits):.0f} s", flush=True)

    def until(self, condition):
        loop = QEventLoop()
        poll = QTimer(timeout=lambda: condition() and loop.quit())
        poll.start(50)
        loop.exec()
        poll.stop()

    def wait(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def wait_until_idle(self):
        workers = self.window.findChildren(BackgroundWorker)
        self.until(lambda: not any(isValid(worker) and worker.busy for worker in workers))

    def find(self, kind, name):
        """Looks in the dialog, if one is open."""
        view = self.window.view
        found = (Driver(self.window).dialog or view.filler or view.page).findChildren(kind)
        return next((each for each in found if each.accessibleName() == name and each.isVisible()), None)

    def click(self, name):
        self.until(lambda: (button := self.find(QAbstractButton, name)) and button.isEnabled())
        self.find(QAbstractButton, name).click()

    def pick_table(self, name):
        QTest.keyClicks(self.find(QLineEdit, "Table"), name)
        self.until(lambda: (grid := self.find(QTableView, "Matching tables")) and grid.model().rowCount())
        grid = self.find(QTableView, "Matching tables")
        grid.clicked.emit(grid.model().index(0, 0))

    def open(self, project, name):
        earlier = self.window.view
        with self.measuring(f"{name}: opening the project"):
            self.window.opener.open(project.folder)
            self.until(lambda: self.window.view not in (None, earlier))
            self.wait_until_idle()

    def start(self, command):
        page = self.window.view.pages["Run"]
        earlier = page.watcher.follower
        next(action for action in page.commands if action.iconText() == f"Run {command}").trigger()
        self.until(lambda: page.watcher.follower is not earlier or self.window.findChild(LoadPlanDialog))
        if page.watcher.follower is earlier:
            plan = self.window.findChild(LoadPlanDialog)
            self.until(lambda: not plan.worker.busy)
            plan.accept()
        self.until(lambda: page.watcher.follower is not earlier)
        return page.watcher

    def visit_every_place(self, during):
        view = self.window.view
        for page in PAGES:
            with self.measuring(f"{during}: going to {page.title}"):
                view.show_page(page.title)
                self.wait_until_idle()
            self._visit_tabs(view.page, f"{during}: {page.title}")
        view.show_page("Run")

    def _visit_tabs(self, page, place):
        """Looks anew after each click, because a tab may bring tabs of its own."""
        seen = set()

        def unseen():
            tabs = [each for each in page.findChildren(QAbstractButton) if each.property("kind") == "tab"]
            found = [tab for tab in tabs if tab.isVisible() and tab not in seen]
            seen.update(tab for tab in found if tab.isChecked())
            # The tabs within a tab come first, while they can still be seen.
            return max((tab for tab in found if tab not in seen), key=_depth, default=None)

        while tab := unseen():
            seen.add(tab)
            with self.measuring(f"{place}/{tab.accessibleName()}"):
                tab.click()
                self.wait_until_idle()

    def change_themes(self):
        for scheme in ("dark", "light"):
            with self.measuring(f"Changing to the {scheme} theme"):
                self.theme.choose(scheme)
                self.until(lambda: not self.theme.is_changing)


def _depth(widget):
    return 1 + _depth(widget.parentWidget()) if widget else 0


def large_load(bench, folder, rows):
    with running_demo(folder, rows) as project:
        bench.open(project, "A load")
        with bench.measuring("A load: starting"):
            watcher = bench.start("load")
        bench.visit_every_place("A load")
        with bench.measuring(f"A load of {rows:,} rows, to its end"):
            bench.until(lambda: not watcher.is_running)
        assert watcher.state.status == "done", watcher.state.problems
        bench.window.opener.release()


def many_pairs(bench, folder):
    with running_demo(folder, 1000, "large") as demo:
        catalog = Catalog(demo)
        tables = [each for each in catalog.connector_tables() if each.per_company and each.id not in (5200, 50102)][:60]
        catalog.close()
        project = demo.save(demo.settings.model_copy(update={"tables": tuple(new_entry(t, ()) for t in tables)}))
        bench.open(project, "480 pairs")
        for command in ("sync", "verify"):
            with bench.measuring(f"480 pairs: {command}"):
                watcher = bench.start(command)
                bench.until(lambda watcher=watcher: not watcher.is_running)
            assert len(watcher.state.tables) == 480
        with bench.measuring("Listing 2,000 tables"):
            bench.window.view.show_page("Data")
            bench.wait_until_idle()
        bench.visit_every_place("480 pairs")
        bench.change_themes()
        bench.window.view.show_page("Data")
        with bench.measuring("Searching 2,000 tables"):
            for text in ("l", "le", "led", "", "17,18,27", ""):
                bench.window.view.page.search.setText(text)
                bench.wait(0.1)
        bench.window.opener.release()
        bench.open(project, "480 pairs with runs")
        long_log(bench, project)
        bench.window.opener.release()


def guided_setup(bench, folder):
    """Goes through every step, but installs no schedules on this machine."""
    with running_demo(folder, 1000) as project:
        bench.open(project, "Set-up")
        view = bench.window.view
        with bench.measuring("Set-up: beginning"):
            view.workspace.setup_wanted.emit()
            bench.wait_until_idle()
        progress = view.workspace.setup
        for key in STEPS:
            if key in progress.done:
                continue
            with bench.measuring(f"Set-up: from {STEPS[key]} to the next question"):
                bench.click({"plan": "Start the load", "schedule": "Skip"}.get(key, "Next"))
                bench.wait_until_idle()
            assert key in progress.done or key in progress.skipped, Driver(bench.window).text
        with bench.measuring("Set-up: finishing"):
            bench.click("Finish")
            bench.wait_until_idle()
        files_dialogs(bench, project)
        bench.window.opener.release()


def files_dialogs(bench, project):
    bench.window.view.show_page("Files")
    with bench.measuring("Files: opening a new export"):
        bench.click("Add export…")
    with bench.measuring("Files: choosing its table"):
        bench.pick_table("18")
    with bench.measuring("Files: adding the export"):
        bench.click("OK")
        bench.wait_until_idle()
    rows = "".join(f"N{number};Customer {number}\n" for number in range(5000))
    project.path("customers.csv").write_text(f"No.;Name\n{rows}")
    with bench.measuring("Files: opening an import"):
        bench.click("Import a file…")
    with bench.measuring("Files: choosing its file and table"):
        bench.find(QLineEdit, "File").insert("customers.csv")
        bench.pick_table("18")
        bench.find(QComboBox, "Company").setCurrentText(project.settings.source.companies[0])
    with bench.measuring("Files: previewing 5,000 rows"):
        bench.click("Preview")
        bench.until(lambda: bench.find(QAbstractButton, "Preview").isEnabled())
    assert "to insert" in Driver(bench.window).text, Driver(bench.window).text
    with bench.measuring("Files: closing the import"):
        bench.click("Close")


def long_log(bench, project):
    bench.window.view.show_page("Run/Log")
    with JournalWriter(RunFiles(project.logs, new_run_id("load")), threading.Event()) as journal:
        journal.record(events.RunStarted(FORMAT_VERSION, "", "load", "host", 1))
        for number in range(100_000):
            journal.record(events.Message("warning", f"Line {number} of a long log"))
    log = bench.window.view.page.log
    with bench.measuring("Attaching to a log of 100,000 lines"):
        bench.until(lambda: len(log.grid.rows.rows) > 100_000)
    with bench.measuring("Searching it"):
        for text in ("l", "line 9", "line 99", ""):
            log.search.setText(text)
            bench.wait(0.1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--cpu", action="store_true", help="judge by CPU time, on a machine that has other work")
    options = parser.parse_args()
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    app = QApplication([])
    with tempfile.TemporaryDirectory() as scratch, qt_event_loop(app):
        theme = Theme(app)
        window = MainWindow(theme, Preferences(Path(scratch, "window.ini")), WindowLimits())
        window.resize(1280, 800)
        window.show()
        keep_responsive(app)
        bench = Bench(window, theme)
        large_load(bench, Path(scratch, "large"), options.rows)
        many_pairs(bench, Path(scratch, "many"))
        guided_setup(bench, Path(scratch, "guided"))
        window.close()
    stalls = {name: used if options.cpu else wait for name, (wait, used) in bench.stalls.items()}
    worst, over = max(stalls, key=stalls.get), sum(stall > LIMIT for stall in stalls.values())
    print(
        f"The longest stall was {stalls[worst] * 1000:.0f} ms ({worst}). {over} of {len(stalls)} steps were too slow."
    )
    return int(over > 0)


if __name__ == "__main__":
    sys.exit(main())
