"""Where in the window each remedy is carried out."""

from dataclasses import dataclass
from itertools import chain

from bcdesk.model.errors import Problem
from bcdesk.model.remedies import Remedy, StoredRemedy, parts_of

_REMEDIES = {
    "Data": [
        Remedy.LIST_TABLES,
        Remedy.LIST_ENDPOINTS,
        Remedy.PUBLISH_ENDPOINT,
        Remedy.LIST_FIELDS,
        Remedy.WRITE_MAPPING,
        Remedy.LOAD_LESS,
        Remedy.REMOVE_ENTRY,
    ],
    "Files": [Remedy.ENTER_EXPORT_SECRET],
    "Reports": [Remedy.REVIEW_DIFFERENCES],
    "Run": [Remedy.CONFIRM, Remedy.CONFIRM_DELETION, Remedy.FREE_THE_TABLES],
    "Schedule/After a run": [Remedy.TRY_AFTER],
    "Schedule/Agent": [Remedy.START_AGENT, Remedy.STOP_AGENT, Remedy.INSTALL_SERVICE_TASKS, Remedy.LOOK_AT_THE_AGENT],
    "Schedule/Alerts": [
        Remedy.ENTER_ALERT_SECRET,
        Remedy.ADD_STATUS_SCHEDULE,
        Remedy.SET_UP_ALERTS,
        Remedy.STORE_ADDRESS,
        Remedy.STORE_MAIL_PASSWORD,
        Remedy.STORE_MAIL_SECRET_VALUE,
        Remedy.STORE_NEW_MAIL_SECRET,
        Remedy.CHECK_MAIL_TENANT,
        Remedy.CHECK_MAIL_APPLICATION,
        Remedy.CORRECT_RECIPIENTS,
        Remedy.USE_GRAPH,
        Remedy.CLEAR_MAIL_SERVER,
        Remedy.CLEAR_EVENT_LOG,
    ],
    "Schedule/Schedules": [Remedy.ENABLE_SCHEDULE, Remedy.ADD_VERIFY_SCHEDULE, Remedy.SYNC_MORE_OFTEN],
    "Schedule/Task Scheduler": [
        Remedy.LOOK_AT_THE_TASK,
        Remedy.INSTALL_NEW_TASK,
        Remedy.REMOVE_UNKNOWN_TASK,
        Remedy.GIVE_TASK_SECRETS,
        Remedy.GIVE_TASK_SIGN_IN,
        Remedy.TEST_ACCOUNT,
        Remedy.INSTALL_TASKS,
        Remedy.REMOVE_TASKS,
        Remedy.CHOOSE_ACCOUNT,
    ],
    "Settings/Connection": [
        Remedy.LIST_COMPANY,
        Remedy.SIGN_IN,
        Remedy.SET_USER,
        Remedy.USE_BROWSER,
        Remedy.CHECK_CERTIFICATE,
        Remedy.RENEW_CERTIFICATE,
        Remedy.EXPORT_CERTIFICATE,
        Remedy.STORE_SECRET_VALUE,
        Remedy.STORE_NEW_SECRET,
        Remedy.STORE_ACCESS_KEY,
        Remedy.STORE_DOMAIN_PASSWORD,
        Remedy.STORE_AS_ADMINISTRATOR,
        Remedy.RENEW_SECRET,
        Remedy.ENTER_SECRET,
        Remedy.ENTER_DATABASE_SECRET,
        Remedy.INSTALL_CONNECTOR,
        Remedy.UPGRADE_CONNECTOR,
        Remedy.INSTALL_VERSION_KEYS,
        Remedy.CHECK_PROJECT,
    ],
}
PLACES = {remedy: place for place, remedies in _REMEDIES.items() for remedy in remedies}
_LABELS = {
    "Data": "Open Data",
    "Files": "Open Files",
    "Reports": "See the entries",
    "Run": "Show the run",
    "Schedule/After a run": "Open After a run",
    "Schedule/Agent": "Check the agent",
    "Schedule/Alerts": "Check the alerts",
    "Schedule/Schedules": "Open the schedules",
    "Schedule/Task Scheduler": "Check the tasks",
    "Settings/Connection": "Check the connection",
}
_PLACES_BY_CODE = {
    "Data": ("table.", "field.", "filter.", "mapping.", "endpoint."),
    "Settings/Connection": (
        *("sign_in.", "company.", "bc.unreachable", "bc.certificate", "bc.proxy", "bc.environment", "bc.forbidden"),
        *("sql.login", "sql.unreachable", "sql.certificate", "sql.no_database", "sql.no_driver", "sql.permission"),
    ),
}


@dataclass(frozen=True)
class OpenPlace:
    label: str
    place: str


def open_place(place: str) -> OpenPlace:
    return OpenPlace(_LABELS[place], place)


def place_of(problem: Problem) -> OpenPlace | None:
    """Where a run's failure is put right, if the window has a place for that."""
    remedies = (Remedy[part.name] for part in parts_of(problem.step) if isinstance(part, StoredRemedy))
    by_remedy = (PLACES[remedy] for remedy in remedies if remedy in PLACES)
    by_code = (place for place, codes in _PLACES_BY_CODE.items() if problem.code.startswith(codes))
    return next(map(open_place, chain(by_remedy, by_code)), None)
