"""The errors that every kind of database reports in the same way."""

from bcdesk.model.errors import BcdeskError
from bcdesk.model.remedies import Remedy, Wording

DUPLICATE = "sql.duplicate"
CONNECTION_LOST = "sql.connection_lost"
_RETRYABLE = ("sql.unreachable", "sql.unavailable", "sql.blocked", CONNECTION_LOST)

# Each code has what went wrong, and the next step.
_ERRORS: dict[str, tuple[str, Wording]] = {
    DUPLICATE: ("A unique index refused a row", "Drop or widen the index that the message names."),
    "sql.constraint": (
        "The database refused a row",
        "Relax the constraint or trigger that the message names. Nothing was half written.",
    ),
    "sql.dependent": (
        "A column must change, and an index, view or constraint stands in the way",
        "Drop what the message names, run again, and make it anew. The rows that were read are kept for that run.",
    ),
    "sql.full": (
        "The database's disk or log is full",
        "Free some space and run again. Nothing was half written.",
    ),
    "sql.permission": (
        "The database denied permission",
        "Ask its administrator for that right, or to run what `bcdesk ddl` prints.",
    ),
    "sql.login": (
        "The database refused the sign-in",
        Remedy.CHECK_DATABASE_USER,
    ),
    "sql.no_database": ("The database cannot be opened", "Create it, or give this account access to it."),
    "sql.unreachable": (
        "The database server cannot be reached",
        "Check the server's name, that it is running, and the firewall.",
    ),
    "sql.unavailable": ("The database is not available just now", "Run again later."),
    "sql.blocked": ("Another connection is in the way", "Run again when it has finished."),
    CONNECTION_LOST: ("The connection to the database broke", "Check the network and the server, and run again."),
    "sql.failed": ("The database reported an error", "Show it to the database's administrator."),
}


def missing_right_error(what: str) -> BcdeskError:
    """The error for a change of tables that this account may not make."""
    return BcdeskError("sql.permission", what, "Ask the database's administrator to run what `bcdesk ddl` prints.")


def sql_error(code: str, message: str) -> BcdeskError:
    """The error for a fault that every database has, with the database's own words."""
    what, next_step = _ERRORS[code]
    retryable = code in _RETRYABLE
    return BcdeskError(code, f"{what}: {' '.join(message.split())[:600].rstrip('.')}.", next_step, retryable=retryable)
