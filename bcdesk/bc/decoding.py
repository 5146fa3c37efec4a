"""Decoding the JSON that Business Central sends."""

from codecs import BOM_UTF8
from typing import Generic, TypeVar

import msgspec

from bcdesk.bc import failures
from bcdesk.model.remedies import Remedy, Wording

T = TypeVar("T")


class ODataList(msgspec.Struct, Generic[T]):
    value: list[T]


def decode_json(body: bytes | str, reply_type: type[T], next_step: Wording = Remedy.REPORT_CONNECTOR_TEST) -> T:
    """Raises `bc.unreadable`, with the advice in `next_step`, if the body does not have that type."""
    if isinstance(body, bytes):
        body = body.removeprefix(BOM_UTF8)
    try:
        return msgspec.json.decode(body, type=reply_type)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise failures.unreadable(error, next_step) from None
