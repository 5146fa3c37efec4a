"""A Business Central that serves one ledger from prepared text, through the connector and as a published page."""

import json
import re
import threading
import time
from contextlib import contextmanager
from urllib.parse import parse_qsl, unquote, urlencode

import msgspec

from bcdesk.bc.connector.protocol import SHIPPED_CONNECTOR
from bcdesk.demo.web.transport import HttpListener, HttpReply
from tests.benchmarks.speed.ledger import BODIES, FIRST_VERSION, SYSTEM_ID, VERSION, system_id

COMPANY = "11111111-1111-1111-1111-111111111111"
_EDM = {"Integer": "Int32", "BigInteger": "Int64", "Code": "String", "Text": "String", "DateTime": "DateTimeOffset"}
_LENGTHS = {"Code": 20, "Text": 100}


def _sent(kind, value, as_odata):
    if kind == "DateTime":
        value = (
            value.replace(" ", "T").rstrip("0").rstrip(".") + "Z"
            if value[-4:] != ".000"
            else value[:19].replace(" ", "T") + "Z"
        )
    if as_odata and kind == "Decimal":
        return msgspec.Raw(value)
    return bool(value) if kind == "Boolean" else value or "0001-01-01" if as_odata and kind == "Date" else value


class Server:
    def __init__(self, ledger):
        self.ledger = ledger
        self.edition = 0
        """1 once a tenth of the entries has changed."""
        self.changed_rows = ledger.rows
        """Only entries up to this number change."""
        self.changes_are_recent = True
        """Otherwise they were made before the run began, and asking for those since then finds none."""
        self.request_seconds = self.row_seconds = 0
        self.requests = 0
        self._slots = threading.Semaphore(5)
        self._texts = {}

    def prepare(self, as_odata):
        """The text of every row's values, short of its key, id and version."""
        body, texts = self.ledger.body, {}
        for index in range(min(BODIES, self.ledger.rows + 1)):
            for changed in {False, index % 10 == 0}:
                values = [
                    _sent(f[2], v, as_odata) for f, v in zip(body, self.ledger.values(index, changed), strict=True)
                ]
                if as_odata:
                    texts[index, changed] = msgspec.json.encode({f[1]: v for f, v in zip(body, values, strict=True)})[
                        1:
                    ]
                else:
                    own, system = (msgspec.json.encode(part).decode()[1:-1] for part in (values[:-4], values[-4:]))
                    texts[index, changed] = tuple(msgspec.json.encode(part)[1:-1] for part in (own, system))
        self._texts[as_odata] = texts

    def edition_of(self, number):
        return self.edition if number <= self.changed_rows else 0

    @contextmanager
    def serving(self):
        listener = HttpListener(0, self._respond)
        self.url = f"http://127.0.0.1:{listener.port}/BC"
        try:
            yield self
        finally:
            listener.close()

    def _respond(self, request):
        path, _, query = unquote(request.target).partition("?")
        with self._slots:
            self.requests += 1
            started = time.monotonic()
            if "/bcdesk_" in path:
                body, rows = self._connector(path.rpartition("_")[2], json.loads(json.loads(request.body)["request"]))
            else:
                body, rows = self._odata(path, dict(parse_qsl(query)), request.headers.get("Prefer", "=20000"))
            time.sleep(max(0, started + self.request_seconds + rows * self.row_seconds - time.monotonic()))
        return HttpReply(200, body, {"Content-Type": "application/json"})

    def _numbers(self, ranges):
        """In key order, which is also version order."""
        limits = {each["field"]: (int(each["from"]), int(each["to"])) for each in ranges}
        low, high = limits.get(1, (1, self.ledger.rows))
        numbers = range(max(1, low), min(high, self.ledger.rows) + 1)
        oldest, newest = limits.get(VERSION, (0, 2**63))
        if oldest <= FIRST_VERSION and newest >= self._bound - 1:
            return numbers
        if oldest > FIRST_VERSION + self.ledger.rows:
            numbers = range(-(-numbers.start // 10) * 10, min(numbers.stop, self.changed_rows + 1), 10)
        elif not self.edition:
            return range(max(numbers.start, oldest - FIRST_VERSION), min(numbers.stop, newest - FIRST_VERSION + 1))
        return [n for n in numbers if oldest <= self.ledger.version(n, self.edition_of(n)) <= newest]

    def _selected(self, selection):
        """The only filters that a run sends here are the ends of a large table's key ranges."""
        ends = {each["expression"]: each["values"][0] for each in selection.get("filters", ())}
        ranges = list(selection.get("ranges", ()))
        keys = next((each for each in ranges if each["field"] == 1), {"from": 1, "to": self.ledger.rows})
        low = max(int(keys["from"]), ends.get(">%1", 0) + 1)
        high = min(int(keys["to"]), ends.get("<=%1", self.ledger.rows))
        return self._numbers([*ranges, {"field": 1, "from": low, "to": high}])

    @property
    def _bound(self):
        return FIRST_VERSION + self.ledger.rows + 1 + self.edition * self.ledger.rows

    def _connector(self, operation, asked):
        reply, rows = {"bound": str(self._bound), "now": "2030-01-01T00:00:00Z", "marker": COMPANY, "pruned": 0}, []
        reply["connector"] = ".".join(map(str, SHIPPED_CONNECTOR))
        if operation == "Info":
            reply |= dict.fromkeys(("application", "environment", "company", "user", "lastVersion"), "1")
            reply["protocols"] = [1]
        elif operation == "Fields":
            common = {"class": "Normal", "state": "No", "enabled": True, "caption": ""}
            own = [field for field in self.ledger.fields if 0 < field[0] < SYSTEM_ID]
            fields = [common | {"no": no, "name": name, "type": t, "length": _LENGTHS.get(t, 0)} for no, name, t in own]
            reply["tables"] = [{"id": 17, "name": "G/L Entry", "key": [1], "fields": fields}]
        elif operation == "Counts":
            reply["counts"] = [{"count": len(self._selected(each))} for each in asked["selections"]]
        elif operation == "Rows":
            numbers = self._selected(asked)[:: -1 if asked.get("order") == "keyDescending" else 1]
            start, rows = int(asked.get("cursor", 0)), []
            room = asked.get("maxBytes", 8_000_000)
            for number in numbers[start : start + asked["maxRows"]]:
                rows.append(self._compact(number, asked["fields"]))
                if (room := room - len(rows[-1])) <= 0:
                    break
            reply |= {"rows": "ROWS", "more": start + len(rows) < len(numbers), "cursor": str(start + len(rows))}
        body = msgspec.json.encode({"value": json.dumps(reply)})
        return body.replace(b'\\"ROWS\\"', b"[" + b",".join(rows) + b"]"), len(rows)

    def _compact(self, number, fields):
        edition = self.edition_of(number)
        if fields == [1]:
            return b"[%d]" % number
        head = b'\\"%s\\"' % system_id(number).encode(), b'\\"%d\\"' % self.ledger.version(number, edition)
        if len(fields) < 3:
            return b"[%s]" % b",".join(head[no == VERSION] for no in fields)
        own, system = self._texts[False][number % BODIES, self.ledger.is_changed(number, edition)]
        return b"[%d,%s,%s,%s,%s]" % (number, own, head[0], system, head[1])

    def _odata(self, path, options, prefer):
        if path.endswith("/Company"):
            return json.dumps({"value": [{"Id": COMPANY, "Name": "CRONUS"}]}).encode(), 0
        if path.endswith("$metadata"):
            return self._metadata(), 0
        condition = options.get("$filter", "")
        numbers = self._numbers(
            [{"field": 1, "from": a, "to": b} for a, b in re.findall(r"No ge (\S+) .* le (\S+)", condition)]
        )
        if "SystemModifiedAt" in condition:
            has_changes = self.edition and self.changes_are_recent
            numbers = range(10, min(self.changed_rows, self.ledger.rows) + 1 if has_changes else 0, 10)
        if path.endswith("$count"):
            return b"%d" % len(numbers), 0
        numbers = numbers[:: -1 if "desc" in options.get("$orderby", "") else 1][: int(options.get("$top", 2**40))]
        start, size = int(options.get("$skiptoken", 0)), int(prefer.rpartition("=")[2])
        is_narrow = options.get("$select") == "Entry_No"
        rows = [self._entity(number, is_narrow) for number in numbers[start : start + size]]
        link = f"{self.url}{path.removeprefix('/BC')}?{urlencode(options | {'$skiptoken': start + size})}"
        end = b',"@odata.nextLink":"%s"}' % link.encode() if start + size < len(numbers) else b"}"
        return b'{"value":[%s]%s' % (b",".join(rows), end), len(rows)

    def _entity(self, number, is_narrow):
        edition = self.edition_of(number)
        version = self.ledger.version(number, edition)
        head = b'{"@odata.etag":"W/\\"JzIwOzEwODczMTU1MTYwMTQ3NTQ0%d\\"","Entry_No":%d' % (version, number)
        if is_narrow:
            return head + b"}"
        text = self._texts[True][number % BODIES, self.ledger.is_changed(number, edition)]
        return b'%s,"SystemId":"%s","SystemRowVersion":%d,%s' % (head, system_id(number).encode(), version, text)

    def _metadata(self):
        properties = "".join(
            f'<Property Name="{name}" Type="Edm.{_EDM.get(kind, kind)}" MaxLength="{_LENGTHS.get(kind, "max")}"/>'
            for _, name, kind in self.ledger.fields
        )
        return (
            '<Edmx><Schema Namespace="NAV"><EntityType Name="Entry"><Key><PropertyRef Name="Entry_No"/></Key>'
            f'{properties}</EntityType><EntityContainer><EntitySet Name="Entries" EntityType="NAV.Entry"/>'
            "</EntityContainer></Schema></Edmx>"
        ).encode()
