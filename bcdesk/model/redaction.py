"""Keeping secrets out of text that is shown or logged."""

import re
from collections.abc import Iterable
from urllib.parse import quote_plus


def redact(text: str, secrets: Iterable[str]) -> str:
    """A server that echoes a request shows a secret as it was sent, which in a form is percent-encoded."""
    spellings = {spelling for secret in secrets for spelling in (secret, quote_plus(secret, errors="replace"))}
    for secret in sorted(filter(None, spellings), key=len, reverse=True):
        # A short secret such as "demo" also occurs inside ordinary words and addresses.
        pattern = re.escape(secret) if len(secret) >= 8 else rf"(?<![\w/]){re.escape(secret)}(?![\w/])"
        text = re.sub(pattern, "***", text)
    return text
