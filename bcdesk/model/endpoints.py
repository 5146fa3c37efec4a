"""An API or a published page or query: its address, and the numbers that stand in for the ones it lacks."""

import hashlib
import re
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from bcdesk.model.addressed_company import company_in
from bcdesk.model.errors import InvalidValue

STANDARD_API = "api/v2.0"
PUBLISHED = "ODataV4"
REMOVED_IN_30 = (
    "Business Central 30 stops publishing Microsoft's own pages over OData. If this is one, move to an API or to the "
    "connector before then."
)
_COMPANY = re.compile(r"(?i)/compan(?:y|ies)\((?:'(?:[^']|'')*'|[^)]*)\)(?=/)")
_PATH = re.compile(r"(?i)(odatav4|api/[\w-][\w.-]*(?:/[\w-][\w.-]*/[\w-][\w.-]*)?)/([^\W\d]\w{0,127})")
_FORMS = "Write api/v2.0/<name>, api/<publisher>/<group>/<version>/<name> or ODataV4/<name>."


@dataclass(frozen=True)
class Endpoint:
    service: str
    """The part of the address that has a `$metadata`."""
    name: str
    company: str = field(default="", compare=False)
    """The name or id of the company in the address as it was written."""

    @classmethod
    def parse(cls, text: str) -> "Endpoint":
        """Also takes a whole address, as BC's page Web Services shows it. Raises ValueError."""
        parts = urlsplit(text.strip().replace("\\", "/"))
        if "$" in unquote(parts.query):
            raise InvalidValue(
                "holds query options", "Remove them: view filters the rows, and a mapping chooses fields."
            )
        segments = _COMPANY.sub("", "/" + unquote(parts.path)).strip("/").split("/")
        for start in range(len(segments)) if parts.netloc else [0]:
            if found := _PATH.fullmatch("/".join(segments[start:])):
                service = PUBLISHED if found[1].lower() == "odatav4" else "api" + found[1][3:]
                return cls(service, found[2], company_in(text))
        raise InvalidValue("is not an endpoint", _FORMS)

    @property
    def is_published(self) -> bool:
        return self.service == PUBLISHED

    @property
    def number(self) -> int:
        """The endpoint's number is negative, so that it is never a table's."""
        return -1 - _digest(str(self).casefold()) % 2**52

    def __str__(self) -> str:
        return f"{self.service}/{self.name}"


def property_number(name: str) -> int:
    """The number depends on the name alone, since a property's place changes when an app is updated."""
    return 2**48 + _digest(name) % 2**48


def is_property_number(number: int) -> bool:
    return number >= 2**48


def _digest(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode(errors="replace")).digest()[:8])
