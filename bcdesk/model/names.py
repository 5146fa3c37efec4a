"""What people call things: comparing and listing names, suggesting one for a mistake, and making file names of them."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from itertools import count

_DEVICE = re.compile(r"con|prn|aux|nul|com\d|lpt\d")
_LONGEST = 40


def same_name(one: str, other: str) -> bool:
    return _folded(one) == _folded(other)


def is_among(name: str, names: Iterable[str]) -> bool:
    return any(other and same_name(name, other) for other in names)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).replace("\xa0", " ").strip().casefold()


def printable(text: str) -> str:
    """Returns the text on one line, with nothing that could steer a terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def avoid_device_name(stem: str) -> str:
    """Makes the start of a file's name safe. To Windows, con.mapping.json would be the console."""
    return f"{stem}_" if _DEVICE.fullmatch(unicodedata.normalize("NFKC", stem).lower()) else stem


def slug(name: str, with_digest: bool = False) -> str:
    """Lower-case ASCII that is a file name on Windows. Where that loses letters, a digest keeps names apart."""
    folded = _folded(name)
    plain = unicodedata.normalize("NFKD", folded).encode("ascii", "ignore").decode()
    words = "-".join(re.findall("[a-z0-9]+", plain))
    is_plain = re.fullmatch(r"[a-z0-9 ._-]+", folded) and 0 < len(words) <= _LONGEST
    if is_plain and not (with_digest or _DEVICE.fullmatch(words)):
        return words
    digest = hashlib.sha256(folded.encode(errors="replace")).hexdigest()[:6]
    return f"{words[:_LONGEST].rstrip('-')}-{digest}".lstrip("-")


def did_you_mean(name: str, candidates: Iterable[str]) -> str:
    """A question that ends with a space, or an empty text if nothing comes close."""
    by_folded = {candidate.casefold(): candidate for candidate in candidates}
    close = get_close_matches(name.casefold()[:200], by_folded, n=1)
    return f'Did you mean "{by_folded[close[0]]}"? ' if close else ""


def join_first(names: Sequence[str], separator: str, limit: int = 6) -> str:
    """Joins the first names of a list that may be long, and says how many more there are."""
    text = separator.join(names[:limit])
    return f"{text} and {len(names) - limit:,} more" if len(names) > limit else text


def numbered_names(stem: str, separator: str = "_") -> Iterator[str]:
    """The name itself, and then the name with 2, 3 and so on, from which to take the first that is free."""
    return (f"{stem}{separator}{number}" if number > 1 else stem for number in count(1))
