"""The errors with which the demo refuses a request."""

from typing import TypeVar

import msgspec

T = TypeVar("T")


class BcError(Exception):
    """An error that Business Central sends as an OData error body."""

    def __init__(self, status: int, code: str, message: str, retry_after: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.retry_after = retry_after


class DialogError(BcError):
    """An error that AL code raises, and that a person would see in a dialog."""

    def __init__(self, message: str) -> None:
        super().__init__(400, "Application_DialogException", message)


class ConnectorError(DialogError):
    """An AL error that the connector raises, with one of the protocol's codes."""

    def __init__(self, code: str, explanation: str) -> None:
        super().__init__(f"bcdesk[{code}] {explanation}")


class StepError(ValueError):
    """A step, fault rule or limit that cannot be applied. Nothing has changed."""


def decode_control_body(body: bytes, kind: type[T], what: str) -> T:
    """Decodes the JSON body of a request that controls the demo. `what` names it in the plural, for the error."""
    try:
        return msgspec.json.decode(body, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise StepError(f"The {what} are not valid: {error}.") from None
