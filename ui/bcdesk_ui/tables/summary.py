"""What the page says above the list, and in its place when it is empty."""

from bcdesk.journal.wording import counted
from bcdesk.model.errors import Problem
from bcdesk_ui.remedies import in_window
from bcdesk_ui.tables.listing import ENDPOINTS, TABLES, Listing


def subtitle(listing: Listing, found: int | None, company: str) -> str:
    """`found` is None when nothing is searched for."""
    ticked, is_endpoints = len(listing.entries), listing.kind == ENDPOINTS
    if not listing.in_bc:
        return f"{counted(ticked, 'table')} ticked"
    here = sum(bool(entries[0].endpoint) == is_endpoints for entries in listing.entries.values())
    others = f", and {counted(ticked - here, TABLES if is_endpoints else ENDPOINTS)}" * (ticked > here)
    among = "" if found is None else f", {found:,} found"
    return f"{here:,} of {len(listing.in_bc):,} ticked{others}{among}. Rows in {company}"


def why_empty(listing: Listing, text: str, ticked_only: bool) -> tuple[str, str, str]:
    """A glyph, a title and a hint."""
    kind, named = listing.kind, listing.named_by(text)
    if listing.in_bc is None:
        return "cloud-off-outline", f"No {kind}s to show", "They appear once Business Central answers."
    if kind == TABLES and listing.lacks_connector:
        return "puzzle-outline", "Tables need the connector", "Until it is installed, choose Endpoints."
    if isinstance(named, Problem):
        return "alert-outline", named.what, in_window(named.step)
    if named and named.number not in listing.in_bc:
        return "magnify", f"{named} is not listed", "Add endpoint asks Business Central for it."
    hint = "a whole number" if kind == TABLES else "a whole path, to add one that is not listed"
    return "magnify", f"No{' ticked' * ticked_only} {kind} matches", f"Try part of a name, or {hint}."
