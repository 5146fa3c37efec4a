"""Remembering the companies that BC has gained and that nobody copies, so that every status can name them."""

from collections.abc import Sequence

import msgspec

from bcdesk.destinations.database import SqlDestination
from bcdesk.model.tables import Company

_SEEN, _NEW = "companies_seen", "new_companies"


def new_companies(destination: SqlDestination) -> list[Company]:
    try:
        return msgspec.json.decode(destination.setting(_NEW) or "", type=list[Company])
    except msgspec.DecodeError:
        return []


def note_new_companies(destination: SqlDestination, companies: Sequence[Company]) -> list[Company]:
    """Call this once the run's own companies are saved. Returns those that no earlier run had seen."""
    seen, copied = destination.setting(_SEEN), {each.id for each in destination.companies()}
    earlier = {each.id for each in new_companies(destination)}
    uncopied = [each for each in companies if each.id not in copied]
    unseen = [each for each in uncopied if seen is not None and each.id not in seen]
    if unseen or earlier:
        still_new = [each for each in uncopied if each.id in earlier or each in unseen]
        destination.update_setting(_NEW, msgspec.json.encode(still_new).decode())
    destination.update_setting(_SEEN, " ".join(sorted(each.id for each in companies)))
    return unseen
