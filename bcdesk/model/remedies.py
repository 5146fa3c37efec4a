"""Next steps that the window words otherwise than the terminal. A step that both word alike is plain text."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, unique


@unique
class Remedy(Enum):
    """Each value is the terminal's wording, and `bcdesk_ui.remedies` has the window's.

    Journals and the database store the name and the values for `{0}`, `{1}` and so on, so neither may change meaning.
    """

    # The project
    NAME_PROJECT = "Name the project's folder with --project, or create one with `bcdesk init`."
    NAME_PROFILE = "Name a folder that `bcdesk profile save` wrote, or one of bcdesk's own profiles: {0}."
    CHECK_PROJECT = "Run `bcdesk check` in the project's folder."
    LIST_TABLES = "Run `bcdesk tables` to see the numbers."
    LIST_ENDPOINTS = "Run `bcdesk tables --endpoints` to see them."
    PUBLISH_ENDPOINT = "Publish it on BC's page Web Services, or run `bcdesk tables --endpoints` to see them."
    LIST_FIELDS = "`bcdesk fields {0}` lists the fields."
    REMOVE_ENTRY = "Remove the entry, or find the number with `bcdesk fields {0}`."
    WRITE_MAPPING = "Check the path, or write the file with `bcdesk mapping`."
    LEAVE_OUT_DRAFTS = 'To leave out drafts, set view = "{0}"; a released document that is not posted is Open too.'
    CREATE_REPORTS = "Run `bcdesk reports create`, which adds them."
    UPDATE_VIEWS = "Run `bcdesk reports create`."
    UPDATE_OR_REMOVE_VIEWS = "Run `bcdesk reports create` to use the views again, or `bcdesk reports remove`."
    OWN_VIEWS = (
        "Give this project a schema of its own, or take [reports] out of it. To take the views over, run "
        "`bcdesk reports remove` and then `bcdesk reports create`."
    )
    REPAIR_AND_RECONCILE = "Run `bcdesk verify --repair`, and then reconcile again."
    SYNC_REPAIR_AND_RECONCILE = "Run `bcdesk sync` and `bcdesk verify --repair`, and then reconcile again."
    REVIEW_DIFFERENCES = (
        "`bcdesk reconcile --last` lists the entries. Correct them in BC, or accept the difference with a note."
    )
    LIST_COMPANY = "Add it to the project's companies, or to ignore_companies in [monitor]."
    CHECK_COMPANIES = "Check companies in [source]."

    # Runs
    RAISE_TIME_LIMIT = (
        "The next run goes on from here. If this repeats, run it once by hand, or raise time_limit and, unless "
        "an agent runs it, install the tasks again."
    )
    FINISH_IN_ONE_RUN = "The next run then goes on from where it stopped. To finish in one run, raise time_limit."
    SYNC = "Run `bcdesk sync`."
    VERIFY = "Run `bcdesk verify`."
    REPAIR = "Run `bcdesk verify --repair`."
    REPAIR_REGULARLY = "Run `bcdesk verify --repair`, and give a schedule that verifies enough time to do so regularly."
    VERIFY_AGAIN = "Then run `bcdesk verify --repair`, or wait for the schedule's next run."
    CONFIRM = "To go ahead, run again with --confirm."
    CONFIRM_DELETION = "If they are really gone from BC or from the filter, run again with --confirm."
    LOAD_LESS = "Or copy less: give the largest tables a view with a filter, or a mapping with fewer fields."
    TRY_AFTER = "Correct it, and try it with `bcdesk after`."
    KEEP_DELETED = "To keep such rows, set keep_deleted = true for the table."
    SYNC_MORE_OFTEN = "Sync more often, or raise max_waiting."

    # Signing in, and secrets
    SIGN_IN = "Sign in with `bcdesk signin`."
    CHECK_DATABASE_USER = "Check the user in connect, and store the password with `bcdesk secret destination`."
    SET_USER = "Set user, and run `bcdesk secret`."
    USE_BROWSER = 'Set auth = "browser" in [source], and sign in again.'
    USE_BROWSER_IF_DENIED = 'If the web page denied access, first set auth = "browser" in [source].'
    CHECK_CERTIFICATE = "Check certificate in [source]."
    RENEW_CERTIFICATE = (
        "Make a new one, upload it under Certificates & secrets in Entra, and name its file in [source]."
    )
    EXPORT_CERTIFICATE = (
        "Export it again as a .pfx with its private key, and store that file's password with `bcdesk secret`."
    )
    STORE_SECRET_VALUE = "Store the secret's Value, not its ID, with `bcdesk secret`."
    STORE_NEW_SECRET = "Create a new one under Certificates & secrets in Entra, and store it with `bcdesk secret`."
    STORE_ACCESS_KEY = "Check the user name, and store the right web service access key with `bcdesk secret`."
    STORE_DOMAIN_PASSWORD = (
        "Run as a domain account, or set user = 'DOMAIN\\name' and store its password with `bcdesk secret`."
    )
    STORE_AS_ADMINISTRATOR = "Store it again with `bcdesk secret`, as an administrator."
    RENEW_SECRET = "Make a new one, and store it with `bcdesk secret --expires DATE`."
    ENTER_SECRET = "Run `bcdesk secret` as that account, or set {0}."
    ENTER_DATABASE_SECRET = "Run `bcdesk secret destination` as that account, or set {0}."
    ENTER_FLEET_SECRET = "Run `bcdesk secret fleet` as that account, or set {0}."
    ENTER_ALERT_SECRET = "Run `bcdesk secret {1}` as that account, or set {0}."
    ENTER_EXPORT_SECRET = "Run `bcdesk secret export --server {1}` as that account, or set {0}."
    TYPE_PASSWORD = "Type it, or pipe it in."
    TYPE_SECRET = "Type it, pipe it in, or set {0}."
    GIVE_TASK_SECRETS = "For a scheduled task, run `bcdesk tasks secrets`."
    GIVE_TASK_SIGN_IN = "For a task, then run `bcdesk tasks secrets`."

    # Schedules, tasks and the agent
    ENABLE_SCHEDULE = 'Switch "{0}" on: `bcdesk schedule set {1} --enabled`.'
    ADD_VERIFY_SCHEDULE = "Add one: `bcdesk schedule set {0} --command verify --repair --at {1} --time-limit {2}`."
    ADD_STATUS_SCHEDULE = "Add one: `bcdesk schedule set Status --command status --every 15m`."
    WRITE_LENGTH = "Write it as in 15m, 2h or 1h30m."
    WRITE_INTERVAL = "Write it as in 10s or 2m."
    SAY_WHEN = "Give every, as in 15m, or at, as in 02:00."
    RUN_ON_DAYS = "Give at and days in place of every."
    REPEAT_IN_MINUTES = "Give every in minutes."
    STOP_WAITING = "Take it out of the schedules of [after] first."
    CREATE_REPORTS_FIRST = "Run `bcdesk reports create` first, or remove the schedule."
    KEEP_SECONDS = "Only `bcdesk agent` keeps to its seconds."
    NAME_PROGRAM = "If it is not there, give its path as program in [bundle]."
    LOOK_AT_THE_TASK = (
        "Look at the task with `bcdesk tasks status`: it may be missing or paused, or its account's password has "
        "changed."
    )
    LOOK_AT_THE_AGENT = "If an agent runs it, see `bcdesk agent status`."
    INSTALL_NEW_TASK = "If it is new, run `bcdesk tasks install`."
    REMOVE_UNKNOWN_TASK = "Run `bcdesk tasks install`, which removes that task, and then `bcdesk sync`."
    FREE_THE_TABLES = (
        "If the other run hangs, stop it with `bcdesk cancel`. "
        "Then run `bcdesk {0} --schedule {1}`, or wait for its next run."
    )
    TEST_ACCOUNT = "Run `bcdesk tasks test`."
    INSTALL_TASKS = "Run `bcdesk tasks install` as an administrator."
    REMOVE_TASKS = "Run `bcdesk tasks remove`, or set run_schedules = false in [agent]."
    CHOOSE_ACCOUNT = "Choose another with `bcdesk bundle --account`."
    CHANGE_STYLE = "Run `bcdesk bundle --style bcdesk`."
    START_AGENT = "See logs/Agent.log. Start it with `bcdesk agent start`."
    STOP_AGENT = "To do without it, run `bcdesk agent stop`."
    USE_SUDO = "Run the command with sudo."

    # Alerts and the fleet
    SET_UP_ALERTS = "Set mail_to or webhooks in [alerts]."
    TEST_ALERTS = "Then run `bcdesk alerts test`."
    STORE_ADDRESS = "Check the network, and the address: store it again with `bcdesk secret {0}`."
    STORE_MAIL_PASSWORD = "Store the password with `bcdesk secret mail`."
    STORE_MAIL_SECRET_VALUE = "Store the secret's Value, not its ID, with `bcdesk secret mail`."
    STORE_NEW_MAIL_SECRET = "Create a new one in Entra, and store it with `bcdesk secret mail`."
    CHECK_MAIL_SERVER = "Check smtp_host, smtp_port and smtp_security in [alerts]."
    CHECK_MAIL_TENANT = "Check mail_tenant in [alerts]."
    CHECK_MAIL_APPLICATION = "Check mail_client_id and mail_tenant in [alerts]."
    CORRECT_RECIPIENTS = "Correct mail_to in [alerts]."
    SET_GRAPH_SENDER = "Set mail_from in [alerts] to the sign-in name of a user or shared mailbox in Exchange Online."
    SET_SMTP_SENDER = "Set mail_from in [alerts] to a mailbox that this account may send as."
    USE_GRAPH = 'Set mail_via = "graph" in [alerts], and give an Entra application the permission Mail.Send.'
    ENCRYPT_MAIL = 'Set smtp_security = "starttls" or "tls".'
    SET_MAIL_PORT = "Its port goes in smtp_port."
    CLEAR_MAIL_SERVER = "Leave smtp_host empty."
    CLEAR_EVENT_LOG = "Clear or enlarge the Application log, or set event_log = false in [monitor]."
    SET_FLEET = "Set fleet in [monitor]."
    NAME_SANDBOX = "Set sandbox in [monitor], or name one environment for all projects with --against."
    MOVE_FLEET_PASSWORD = "Remove it, and run `bcdesk secret fleet`."
    PUSH = "Then run `bcdesk push`."

    # The apps in Business Central
    INSTALL_CONNECTOR = "Install it with `bcdesk connector install`."
    UPGRADE_CONNECTOR = "Upgrade it with `bcdesk connector install`."
    INSTALL_SERVICE_TASKS = "Install it with `bcdesk connector install --service-tasks`."
    INSTALL_VERSION_KEYS = (
        "`bcdesk connector install --version-keys` adds all the keys that are needed. Run it outside working hours."
    )
    TEST_CONNECTOR = "Then run `bcdesk connector test`."
    WAIT_AND_TEST = "Wait a minute, and run `bcdesk connector test`."
    INSTALL_AGAIN = "Correct the cause, and run again."
    KEEP_FOLLOWING = "It may go on in BC. Run again to keep following it, or see {0}."
    UPLOAD_BY_HAND = "Or upload the app by hand, as `bcdesk connector save DIR` explains."
    GRANT_OR_UPLOAD = "For {0}.\nOr upload the app by hand, as `bcdesk connector save DIR` explains."
    BUILD_ANEW = "If BC then refuses this version as already uploaded, add --build."
    NAME_IDS = "If the cause is the object ids, name the right ones with --id-base."
    INSTALL_BY_HAND = "Install the app by hand: `bcdesk connector save DIR` says how."
    GIVE_READ_PERMISSION = (
        "The account also needs read permission on the tables: D365 READ, or the narrower set that "
        "`bcdesk connector install --read-only` makes."
    )
    CHECK_READ_ONLY_SET = "Once the account has the set, take D365 READ away from it, and run `bcdesk check`."
    REPORT_CONNECTOR_TEST = "Run `bcdesk connector test`, and report what it says."
    NAME_BUILT_APP = "Name an .app file that `bcdesk connector build` has written."
    KEEP_OR_REPLACE_EDITS = (
        'Install it as it is with `bcdesk connector install "{0}"`, '
        "or replace those files with `bcdesk connector export` and --force."
    )
    ALLOW_SYMBOLS = (
        "On premises, enable the server's developer services and name their port with --dev-port. "
        "Or download the symbols in Visual Studio Code, and build with --offline."
    )
    REINSTALL_COMPILER = "Install it again, or name another with --compiler."
    INSTALL_COMPILER = (
        "Install the AL Language extension in Visual Studio Code, or run `dotnet tool install --global {0}`. If "
        "one is installed elsewhere, name its alc or al program with --compiler."
    )

    def __str__(self) -> str:
        return self.value

    def of(self, *values: object) -> "Advice":
        return Advice((StoredRemedy(self.name, tuple(map(str, values))),))


@dataclass(frozen=True)
class StoredRemedy:
    """A remedy as it is stored. Its name is text, since a later bcdesk may have more of them."""

    name: str
    values: tuple[str, ...] = ()


AdviceParts = tuple[str | StoredRemedy, ...]


@dataclass(frozen=True)
class Advice:
    """Sentences, of which some are remedies. `str` gives the terminal's wording."""

    parts: AdviceParts

    def worded(self, wording_of: Callable[[Remedy], str]) -> str:
        return " ".join(
            part if isinstance(part, str) else wording_of(Remedy[part.name]).format(*part.values) for part in self.parts
        )

    def __str__(self) -> str:
        return self.worded(str)


Wording = str | Remedy | Advice


def sentences(*wordings: Wording) -> Wording:
    """Joins the wordings with spaces. An f-string would keep only the terminal's wording."""
    parts = tuple(part for wording in wordings if wording for part in parts_of(wording) or [str(wording)])
    return Advice(parts) if any(isinstance(part, StoredRemedy) for part in parts) else str(Advice(parts))


def parts_of(wording: Wording) -> AdviceParts:
    """What to store beside the terminal's wording. Plain text needs nothing."""
    if isinstance(wording, Remedy):
        return wording.of().parts
    return wording.parts if isinstance(wording, Advice) else ()


def stored_wording(text: str, parts: AdviceParts) -> Wording:
    """The stored text stands if a remedy is unknown, or if an older bcdesk has since replaced the text alone."""
    with suppress(KeyError, IndexError):
        if parts and str(Advice(parts)) == text:
            return Advice(parts)
    return text
