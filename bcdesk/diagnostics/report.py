"""A proof as one HTML page, for a controller to read and file."""

from datetime import UTC, datetime
from pathlib import Path

from bcdesk import __version__
from bcdesk.diagnostics import proof_wording
from bcdesk.diagnostics.proof import Proof, sort_worst_first
from bcdesk.files.templates import render
from bcdesk.files.writing import write_text
from bcdesk.model.names import slug
from bcdesk.model.numbers import number_text
from bcdesk.model.remedies import Remedy


def _minute_text(seconds: float | None) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M}" if seconds else ""


def report_name(proof: Proof) -> str:
    """A file's name that claims nothing about the result."""
    return f"{slug(proof.customer)}-verify-report-{proof.at.astimezone():%Y-%m-%d}.html"


def write_report(path: Path, proof: Proof) -> None:
    """The secret's expiry is left out. It says nothing about the copy, and is for IT, not for the controller."""
    warnings = dict.fromkeys(warning for run in proof.runs for warning in run.warnings)
    page = render(
        "verify.html",
        {"number": number_text, "minute": _minute_text},
        proof=proof,
        tables=sort_worst_first(proof.tables),
        headline=proof_wording.headline(proof),
        covered=proof_wording.verified_scopes(proof),
        concerns=[concern for concern in proof.concerns if concern.code != "secret.expiring"],
        warnings=[warning for warning in warnings if not warning.endswith(str(Remedy.RENEW_SECRET))],
        wording=proof_wording,
        version=__version__,
    )
    write_text(path, page)
