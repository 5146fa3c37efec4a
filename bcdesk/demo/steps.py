"""The syntax of the steps that change the demo."""

from decimal import Decimal
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from bcdesk.demo.errors import StepError
from bcdesk.demo.messages import Guid

_CENTURY = 100 * 365 * 86_400
FieldNo = Annotated[int, Meta(ge=1, lt=2_000_000_000)]
Length = Annotated[int, Meta(ge=1, le=2048)]
Name = Annotated[str, Meta(min_length=1, max_length=30)]


class DemoStep(Struct, tag_field="do", kw_only=True, forbid_unknown_fields=True, rename="camel"):
    company: str | None = None
    logged: bool = True


class RowStep(DemoStep, kw_only=True):
    table: int
    transaction: str | None = None
    stamp: bool = True


class Insert(RowStep, tag="insert", kw_only=True):
    fields: dict[str, Any]
    system_id: Guid | None = None


class Modify(RowStep, tag="modify", kw_only=True):
    fields: dict[str, Any]
    key: list[Any] | None = None
    view: str | None = None


class Rename(RowStep, tag="rename", kw_only=True):
    key: list[Any]
    to: list[Any]
    stamp_referring: bool = True


class Delete(RowStep, tag="delete", kw_only=True):
    key: list[Any] | None = None
    view: str | None = None


class Begin(DemoStep, tag="begin", kw_only=True):
    transaction: str


class Commit(DemoStep, tag="commit", kw_only=True):
    transaction: str


class Rollback(DemoStep, tag="rollback", kw_only=True):
    transaction: str


class Backup(DemoStep, tag="backup", kw_only=True):
    name: str = ""


class Restore(DemoStep, tag="restore", kw_only=True):
    name: str = ""


class SetClock(DemoStep, tag="clock", kw_only=True):
    offset: Annotated[float, Meta(ge=-_CENTURY, le=_CENTURY)]


class Truncate(DemoStep, tag="truncate", kw_only=True):
    table: int


class Permission(DemoStep, tag="permission", kw_only=True):
    table: int
    access: Literal["allow", "read_only", "deny", "security_filter"]


class RenameCompany(DemoStep, tag="rename_company", kw_only=True):
    to: Name


class DisplayName(DemoStep, tag="display_name", kw_only=True):
    to: Annotated[str, Meta(max_length=250)]


class CopyCompany(DemoStep, tag="copy_company", kw_only=True):
    to: Name


class Publish(DemoStep, tag="publish", kw_only=True):
    endpoint: Annotated[str, Meta(pattern=r"\A(ODataV4|api/v2\.0|api/\w+/\w+/[\w.]+)/\w+\Z")]
    table: int
    fields: dict[str, int] | None = None
    key: list[str] = []
    query: bool = False


class Unpublish(DemoStep, tag="unpublish", kw_only=True):
    endpoint: str


class NewField(Struct, forbid_unknown_fields=True):
    field: FieldNo
    name: Name
    type: str
    length: Length | None = None
    members: list[tuple[int, str]] = []


class AddTable(DemoStep, tag="add_table", kw_only=True):
    table: Annotated[int, Meta(ge=1, lt=2_000_000_000)]
    name: Name
    key: Annotated[list[int], Meta(min_length=1, max_length=16)]
    fields: list[NewField]
    per_company: bool = True


class InstallApp(DemoStep, tag="install_app", kw_only=True):
    id: Guid
    version: Annotated[str, Meta(pattern=r"\A[0-9]{1,9}(\.[0-9]{1,9}){3}\Z")]
    name: Annotated[str, Meta(min_length=1, max_length=250)] | None = None
    publisher: Annotated[str, Meta(min_length=1, max_length=250)] | None = None


class UninstallApp(DemoStep, tag="uninstall_app", kw_only=True):
    id: Guid


class AddField(DemoStep, tag="add_field", kw_only=True):
    table: int
    field: FieldNo
    name: Name
    type: str
    length: Length | None = None
    members: list[tuple[int, str]] = []


class AlterField(DemoStep, tag="alter_field", kw_only=True):
    table: int
    field: int
    name: Name | None = None
    type: str | None = None
    length: Length | None = None
    members: list[tuple[int, str]] = []


class RemoveField(DemoStep, tag="remove_field", kw_only=True):
    table: int
    field: int
    how: Literal["obsolete", "disable", "delete"] = "obsolete"


class AddVersionKey(DemoStep, tag="add_version_key", kw_only=True):
    table: int


class DropVersionKey(DemoStep, tag="drop_version_key", kw_only=True):
    table: int


class RemoveTable(DemoStep, tag="remove_table", kw_only=True):
    table: int
    how: Literal["obsolete", "delete"] = "delete"


class ServiceTask(DemoStep, tag="service_task", kw_only=True):
    code: Annotated[str, Meta(min_length=1, max_length=20)]
    table: Annotated[str, Meta(min_length=1, max_length=250)]
    action: Literal["load", "sync", "verify"] = "sync"
    agent: Annotated[str, Meta(max_length=50)] = ""
    automation: bool = False
    enabled: bool = True


class RunTask(DemoStep, tag="run_task", kw_only=True):
    code: str


class CancelTask(DemoStep, tag="cancel_task", kw_only=True):
    code: str


class JobQueue(DemoStep, tag="job_queue", kw_only=True):
    """Runs the Job Queue's codeunit once."""


_KINDS = {
    str(kind.__struct_config__.tag): kind
    for kind in (*RowStep.__subclasses__(), *DemoStep.__subclasses__())
    if kind is not RowStep
}
# A JSON number with a fraction keeps its digits.
_DECODER = msgspec.json.Decoder(list[dict[str, Any]], float_hook=Decimal)


def decode_list(body: bytes) -> list[dict[str, Any]]:
    try:
        return _DECODER.decode(body)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise StepError(f"A JSON list of objects is expected. {error}.") from None


def parse_step(members: dict[str, Any]) -> DemoStep:
    """Raises ValueError for a step that is unknown or malformed."""
    kind = _KINDS.get(str(members.get("do")))
    if kind is None:
        raise StepError(f'"do" must be one of {", ".join(_KINDS)}.')
    return msgspec.convert(members, kind)
