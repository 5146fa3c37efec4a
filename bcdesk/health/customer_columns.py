"""The columns of the customer list, and searching and sorting by them, for the terminal and the window alike."""

import re
from collections.abc import Callable, Iterable
from typing import Any, get_args

from bcdesk.health.fleet import Customer, CustomerState, FleetReport

UNKNOWN = "unknown"
_WORD = r"\b(?:bcdesk|connector|bc|profile) (?:\d\S*|unknown|behind|none)|\S+"
"""A column's name binds to the value that follows it, so that "bc 25" does not find a 25 in another column."""


def profile_text(customer: Customer) -> str:
    if not (customer.report and (profile := customer.report.profile)):
        return UNKNOWN
    if not profile.name:
        return "none"
    return f"{'Behind: ' if customer.is_behind_profile else ''}{profile.name} {profile.revision}"


def version_text(customer: Customer, product: str) -> str:
    """`product` is `bcdesk`, `connector` or `bc`."""
    return (getattr(customer.report, product) if customer.report else "") or UNKNOWN


def _of_report(read: Callable[[FleetReport], Any]) -> Callable[[Customer], Any]:
    return lambda customer: (read(customer.report) or None) if customer.report else None


def _version_order(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,12}", version)]


def _profile_order(customer: Customer) -> tuple[bool, bool, str, int] | None:
    if not (customer.report and (profile := customer.report.profile)):
        return None
    return not customer.is_behind_profile, not profile.name, profile.name.casefold(), profile.revision


_ORDERS: dict[str, Callable[[Customer], Any]] = {
    "customer": lambda customer: customer.name.casefold(),
    "state": lambda customer: get_args(CustomerState).index(customer.state),
    "heard": _of_report(lambda report: report.at),
    "data": _of_report(lambda report: report.oldest_data),
    "profile": _profile_order,
    "bcdesk": _of_report(lambda report: _version_order(report.bcdesk)),
    "connector": _of_report(lambda report: _version_order(report.connector)),
    "bc": _of_report(lambda report: _version_order(report.bc)),
    "server": _of_report(lambda report: report.host.casefold()),
    "concerns": _of_report(lambda report: report.concerns),
}


def sort_customers(customers: Iterable[Customer], by: str, descending: bool = False) -> list[Customer]:
    """What is oldest or behind comes first. Customers whose value is not known come last, in either direction."""
    order, listed = _ORDERS[by], list(customers)
    known = sorted((customer for customer in listed if order(customer) is not None), key=order, reverse=descending)
    return known + [customer for customer in listed if order(customer) is None]


def search_customers(
    customers: Iterable[Customer], text: str, more_text: Callable[[Customer], str] = lambda _: ""
) -> list[Customer]:
    """Finds the customers that have every word. `more_text` gives what a screen says about one in its own words."""
    words = re.findall(_WORD, " ".join(text.casefold().split()))

    def is_found(customer: Customer) -> bool:
        searched = f" {_searched_text(customer)} {more_text(customer)}".casefold()
        # These count only at the start of a word, or "healthy" would find the unhealthy and "25" a build number.
        return all((f" {word}" if word == "healthy" or word[0].isdigit() else word) in searched for word in words)

    return list(filter(is_found, customers))


def _searched_text(customer: Customer) -> str:
    versions = (f"{product} {version_text(customer, product)}" for product in ("bcdesk", "connector", "bc"))
    report = customer.report
    rest = [report.host, report.environment, *report.concerns] if report else []
    return " ".join([customer.name, customer.state, f"profile {profile_text(customer)}", *versions, *rest])
