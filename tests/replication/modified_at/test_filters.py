"""A view selects the same rows through OData as through the connector, or is refused."""

from datetime import UTC, datetime

import pytest

from bcdesk.demo.server import DemoServer
from bcdesk.filters import FilterError, resolve_view
from bcdesk.model.source import Selection
from bcdesk.planning.connect import open_source

NOW = datetime(2025, 6, 1, tzinfo=UTC)
API = "api/cronus/reporting/v1.0/ledgerEntries"


@pytest.fixture
def bc():
    with DemoServer(rows=1000) as server:
        yield server


@pytest.fixture
def counted(project):
    with open_source(project) as source:
        company = source.companies()[0]

        def count(ref, view):
            text = resolve_view(view, source.table(company, ref), NOW, UTC).text
            return source.count(company, [Selection(ref, text)])[0][0]

        yield count


@pytest.mark.parametrize(
    "conditions",
    [
        "Entry No.=FILTER(5..20|100|>990)",
        "Entry No.=FILTER(>10&<50|700..710),Amount=FILTER(<0)",
        "Amount=FILTER(-1500.25..1500.25)",
        "Posting Date=FILTER({today(-1Y)}..)",
        "Document Type=CONST(0)",
        "Document Type=FILTER(Payment..Credit Memo)",
        "Document Type=FILTER(<>Invoice)",
        "Document No.=FILTER(SI*)",
        "Document No.=FILTER(*1|*00*)",
        "Description=FILTER(<>'O''Neill & Co'),Entry No.=FILTER(..9)",
        "SystemModifiedAt=CONST('')",
        "SystemModifiedAt=FILTER(2024-01-01..2024-12-31)",
    ],
)
def test_both_sources_select_the_same_rows(counted, conditions):
    view = f"WHERE({conditions})"

    assert 0 < counted(API, view) == counted(17, view) < 1000


@pytest.mark.parametrize(
    ("condition", "said"),
    [
        ("description=FILTER(A?C)", "no ?"),
        ("description=FILTER(A*C)", "only at the start or the end"),
        ("description=FILTER(@abc*)", "ignore case"),
        ("description=FILTER(<>A*)", "exclude a pattern"),
        ("postingDate=FILTER(..C2024-12-31)", "no closing dates"),
        ("documentType=FILTER(>9999)", "No option"),
        ("_etag=CONST(1)", "own column"),
        (f"entryNo=FILTER({'|'.join(map(str, range(200)))})", "too many for a web address"),
    ],
)
def test_what_odata_cannot_express_is_refused(counted, condition, said):
    with pytest.raises(FilterError) as refused:
        counted(API, f"WHERE({condition})")

    assert said in refused.value.reason
