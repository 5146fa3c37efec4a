"""How a customer's last report reads."""

from datetime import UTC, datetime

from bcdesk.health.fleet import Customer, CustomerState
from bcdesk.journal.wording import age
from bcdesk_ui.widgets.rows import Cell, Column
from bcdesk_ui.widgets.text import moment

STATES: dict[CustomerState, Cell] = {
    "quiet": Cell("Gone quiet", "bad", "volume-off"),
    "unhealthy": Cell("Unhealthy", "warning", "alert"),
    "unreadable": Cell("Unreadable", "warning", "help-circle"),
    "healthy": Cell("Healthy", "good", "check-circle"),
}
_CONCERNS = {
    "status.failed": "a table failed",
    "status.held": "held back",
    "status.different": "differs from BC",
    "status.behind": "behind",
    "status.unloaded": "not loaded",
    "status.waiting": "many changes waiting",
    "status.transaction": "long transaction",
    "status.not_started": "a task did not start",
    "secret.expiring": "secret expires",
    "alert.failed": "alerts fail",
}


def _ago(at: datetime | None) -> Cell:
    return Cell(age((datetime.now(UTC) - at).total_seconds()), tip=moment(at)) if at else Cell("–", "muted")


def _concerns(customer: Customer) -> str:
    if not customer.report:
        return "damaged, or from a newer bcdesk"
    return ", ".join(_CONCERNS.get(code, code) for code in customer.report.concerns)


def details(customer: Customer) -> str:
    if not (report := customer.report):
        return f"The report of {customer.name} is {_concerns(customer)}."
    tables = ", ".join(f"{number:,} {state}" for state, number in report.states.items()) or "not known"
    text = f"{customer.name}: {report.environment}, on {report.host} with bcdesk {report.bcdesk}. Tables: {tables}."
    text += f" Concerns: {_concerns(customer)}." * bool(report.concerns)
    return text + " Its next report is overdue: look at its server and its tasks." * (customer.state == "quiet")


COLUMNS: list[Column[Customer]] = [
    Column("Customer", lambda each: Cell(each.name), 16, 1),
    Column("State", lambda each: STATES[each.state], 12),
    Column("Last heard", lambda each: _ago(each.report.at if each.report else None), 11),
    Column("Oldest data", lambda each: _ago(each.report.oldest_data if each.report else None), 11),
    Column("Server", lambda each: Cell(each.report.host if each.report else "", "muted"), 11),
    Column("Concerns", lambda each: Cell(_concerns(each)), 18, 2),
]
