"""A server that always offers another page. A relay before the demo rewrites its replies."""

import itertools
import json
import re
import uuid
from contextlib import ExitStack

import httpx
import pytest

from bcdesk.model import paging
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError
from bcdesk.model.limits import RunLimits
from bcdesk.planning.connect import open_source
from bcdesk.project import TableSettings
from bcdesk.replication.row_version.reading import read_from_watermark
from tests.bc.conftest import serving
from tests.support.databases import on
from tests.support.site import problem

CUSTOMERS = TableSettings(endpoint="api/v2.0/customers", output="T")
LINES = TableSettings(endpoint="api/v2.0/salesOrderLines", output="T")


LOW_LIMITS = RunLimits(pages_before_counting=3, spare_rows=10, useless_pages=5, uncounted_pages=20)


@pytest.fixture
def site(site):
    site.limits = LOW_LIMITS
    return site


@pytest.fixture
def relay(site):
    """`rewrite` gets each request and a function that asks the demo. It returns an answer, or None for the demo's."""

    def start(rewrite):
        def answer(request):
            def ask_demo(path=request.path, body=request.body):
                headers = {
                    name: request.headers[name]
                    for name in ("Authorization", "Content-Type", "Prefer")
                    if name in request.headers
                }
                reply = client.request("POST" if body else "GET", origin + path, content=body, headers=headers)
                return reply.status_code, reply.text

            assert len(server.requests) < 200
            return rewrite(request, ask_demo) or ask_demo()

        server = stack.enter_context(serving(answer))
        site.change("source", url=site.bc.url.replace(origin, server.url), retries=0)

    origin = re.match("http://[^/]+", site.bc.url)[0]
    with ExitStack() as stack:
        client = stack.enter_context(httpx.Client(trust_env=False))
        yield start


def refusal(state):
    found = problem(state)
    assert (found.code, bool(found.next_step)) == ("bc.endless_pages", True), found
    return found.what


def with_new_ids(rows):
    return [row | {"id": str(uuid.uuid4())} for row in rows]


def endless_links(name, change, counts=True):
    numbers = itertools.count()

    def rewrite(request, ask_demo):
        if request.path.partition("?")[0].endswith("$count") and not counts:
            return 404, {"error": {"code": "BadRequest_NotFound", "message": "No count."}}
        if f"/{name}?" not in request.path or "$top" in request.path or "$filter" in request.path:
            return None
        path = request.path.partition("&more=")[0]
        rows = json.loads(ask_demo(path)[1])["value"]
        return 200, {"value": change(rows), "@odata.nextLink": f"{path}&more={next(numbers)}"}

    return rewrite


@pytest.mark.parametrize(
    ("change", "counts", "cause"),
    [
        (with_new_ids, True, "it counts 40 rows"),
        (list, True, "it counts 40 rows"),
        (lambda rows: [], True, "empty or repeated"),
        (list, False, "empty or repeated"),
        (with_new_ids, False, "the limit is then 20 pages"),
    ],
)
@on("sqlite", "postgres")
def test_ever_new_links_end_the_sync_and_delete_nothing(site, relay, change, counts, cause):
    site.copy(CUSTOMERS)
    is_broken = False
    broken = endless_links("customers", change, counts)
    relay(lambda request, ask_demo: broken(request, ask_demo) if is_broken else None)
    site.load()
    before = set(site.sql('SELECT "id" FROM "T"'))
    is_broken = True

    assert cause in refusal(site.sync(expect=1))
    assert before <= set(site.sql('SELECT "id" FROM "T"'))


@on("sqlite")
def test_ever_new_links_to_documents_end_the_read(site, relay):
    def new_lines(documents):
        return [each | {"salesOrderLines": with_new_ids(each["salesOrderLines"])} for each in documents]

    site.copy(LINES)
    relay(endless_links("salesOrders", new_lines))

    assert "it counts" in refusal(site.load(expect=1))


@pytest.mark.parametrize(
    ("change", "cause"),
    [(with_new_ids, "limit of 10 lines"), (list, "empty or repeated"), (lambda rows: [], "empty or repeated")],
)
@on("sqlite")
def test_ever_new_links_inside_a_document_end_the_read(site, relay, change, cause):
    site.limit(document_lines=10)
    numbers, line = itertools.count(), {"id": str(uuid.uuid4())}

    def rewrite(request, ask_demo):
        link = f"?more={next(numbers)}"
        if "?more=" in request.path:
            return 200, {"value": change([line]), "@odata.nextLink": link}
        if "$expand" in request.path:
            return 200, {"value": [{"id": "d", "salesOrderLines": [], "salesOrderLines@odata.nextLink": link}]}
        return None

    site.copy(LINES)
    relay(rewrite)

    assert cause in refusal(site.load(expect=1))


def endless_cursors(change):
    numbers = itertools.count()

    def rewrite(request, ask_demo):
        if "_rows" not in request.path.lower():
            return None
        ((name, text),) = json.loads(request.body).items()
        asked = {key: value for key, value in json.loads(text).items() if key not in ("cursor", "ranges")}
        reply = json.loads(json.loads(ask_demo(body=json.dumps({name: json.dumps(asked)}))[1])["value"])
        reply |= {"rows": change(reply["rows"]), "more": True, "cursor": f"c{next(numbers)}"}
        return 200, {"value": json.dumps(reply)}

    return rewrite


@pytest.mark.parametrize(("change", "cause"), [(list, "it counts 40 rows"), (lambda rows: [], "no rows, but a cursor")])
@on("sqlite", "postgres")
def test_ever_new_cursors_end_the_read(site, relay, change, cause):
    site.copy(site.customers())
    relay(endless_cursors(change))

    assert cause in refusal(site.load(expect=1))


@on("sqlite")
def test_a_read_in_version_order_ends_too(site, relay):
    site.copy(site.customers())
    (layout,) = site.layouts()
    relay(endless_cursors(list))

    with (
        open_source(site.project, RunControl(limits=LOW_LIMITS)) as source,
        pytest.raises(BcdeskError, match="it counts 40 rows"),
    ):
        read_from_watermark(source.table_reader(source.companies()[0], layout, ""), 0, lambda rows: None)


@on("sqlite")
def test_honest_reads_of_many_pages_pass(site):
    site.change("source", page_rows=3)
    site.copy(site.customers(), CUSTOMERS)

    site.load()

    assert site.value('SELECT COUNT(*) FROM "Customer"') == site.value('SELECT COUNT(*) FROM "T"') == 40


def test_a_table_that_grows_during_the_read_is_counted_again():
    rows, counts = 0, []
    limit = paging.PageLimit("T", lambda: counts.append(rows) or rows, LOW_LIMITS)
    for _ in range(100):
        rows += 10
        limit.add_rows(10)
        limit.before_next_page()

    assert counts == [30, 80, 180, 380, 780]
