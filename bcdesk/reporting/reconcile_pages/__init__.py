"""A reconcile's result as a document for a controller to sign: an HTML page or a workbook."""

from datetime import UTC, datetime
from pathlib import Path

from bcdesk.files.writing import require_writable
from bcdesk.model.errors import InputError
from bcdesk.model.names import slug
from bcdesk.model.reconciliation import Reconciliation
from bcdesk.reporting.reconcile_pages.page import write_page
from bcdesk.reporting.reconcile_pages.workbook import write_workbook

_WRITERS = {".html": write_page, ".xlsx": write_workbook}


def check_report_path(path: Path) -> None:
    """Raises if the report could not be written there, so that a caller can refuse it before the reconcile."""
    if path.suffix.lower() not in _WRITERS:
        what = f"{path.name} ends in neither .html nor .xlsx."
        raise InputError("reconcile.report_format", what, "End the name in .html for a page, or .xlsx for a workbook.")
    require_writable(path)


def write_report(result: Reconciliation, path: Path) -> None:
    check_report_path(path)
    _WRITERS[path.suffix.lower()](result, path, datetime.now(UTC))


def report_name(result: Reconciliation, ending: str) -> str:
    """A file's name that claims nothing about the result."""
    checked = max(company.checked_at for company in result.companies)
    return f"{slug(result.project)}-reconciliation-{checked.astimezone():%Y-%m-%d}{ending}"
