"""Telling a page's FlowFilters from its stored text, which `$metadata` describes in the same way."""

import re

_STANDARD = re.compile(
    r"(actiontaken|bin|budget|businessunit|calcdcurrentvalue|campaign|causeofabsence|chancesofsuccesspercent"
    r"|closeopportunity|closedtask|completedpercent|contact|contactcompany|currency|customer|dimensionsetid"
    r"|dropshipment|employee(no|number)|estimatedvalue|globaldimension[12]|jobresponsibility|location|lot(no|number)"
    r"|package(no|number)|priority|probabilitypercent|salescycle|salescyclestage|salesperson|serial(no|number)|shipto"
    r"|taskclosed|taskstatus|team|unitofmeasure|variant|vendor)filter"
)
"""The FlowFilters of the base application's master data, other than dates."""
_DATE_FILTER = re.compile(r"(?:(?:^|_)(?i:date)|Date)_?(?i:filter)\Z")
"""Date must be a word of its own, or UpdateFilter would match."""
_LONGEST = 50
"""A FlowFilter has the length of the code that it filters. One that stores a filter's text is usually longer."""


def is_likely_flow_filter(name: str, length: int, is_appended: bool) -> bool:
    """Judges a text property. `is_appended` says that it stands at the end, where BC adds a page's FlowFilters.

    Any other name is copied: a FlowFilter that is missed gives only an empty column, unless it is a date.
    """
    has_the_name = is_date_filter(name) or _STANDARD.fullmatch(name.replace("_", "").casefold())
    return bool(has_the_name) and (is_appended or length <= _LONGEST)


def is_date_filter(name: str) -> bool:
    """Pages set these to a range that ends on the work date, so their value changes daily in every row."""
    return bool(_DATE_FILTER.search(name))
