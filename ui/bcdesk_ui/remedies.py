"""The window's words for each remedy."""

from bcdesk.model.remedies import Advice, Remedy, Wording, parts_of

WORDINGS = {
    # The project
    Remedy.NAME_PROJECT: "Open another, or start a new one.",
    Remedy.NAME_PROFILE: "Find the folder that the profile was saved to, or take one of bcdesk's own: {0}.",
    Remedy.CHECK_PROJECT: "Test the connection.",
    Remedy.LIST_TABLES: "See the Data page.",
    Remedy.LIST_ENDPOINTS: "See Endpoints on the Data page.",
    Remedy.PUBLISH_ENDPOINT: "Publish it on BC's page Web Services, or see Endpoints on the Data page.",
    Remedy.LIST_FIELDS: "The Data page lists the fields.",
    Remedy.REMOVE_ENTRY: "Remove the entry.",
    Remedy.WRITE_MAPPING: "Put it back, or start afresh on the Data page.",
    Remedy.LEAVE_OUT_DRAFTS: (
        'To leave out drafts, give it the filter "{0}"; a released document that is not posted is Open too.'
    ),
    Remedy.CREATE_REPORTS: "Choose Update views on the Reports page, which adds them.",
    Remedy.UPDATE_VIEWS: "Choose Update views on the Reports page, on the Views tab.",
    Remedy.UPDATE_OR_REMOVE_VIEWS: (
        'Make the views again on the Reports page, or run "bcdesk reports remove" in a terminal.'
    ),
    Remedy.OWN_VIEWS: (
        'Give this project a schema of its own. To take the views over, run "bcdesk reports remove" in a terminal, '
        "and make them again on the Reports page."
    ),
    Remedy.REPAIR_AND_RECONCILE: "Verify and repair the copy on the Verify page, and then reconcile again.",
    Remedy.SYNC_REPAIR_AND_RECONCILE: "Sync, verify and repair the copy, and then reconcile again.",
    Remedy.REVIEW_DIFFERENCES: (
        "The Reports page lists the entries. Correct them in BC, or accept the difference with a note."
    ),
    Remedy.LIST_COMPANY: "Tick it in Settings, or list it among the companies to ignore, on the Status limits tab.",
    Remedy.CHECK_COMPANIES: "Fetch the companies in Settings, and tick it again.",
    # Runs
    Remedy.RAISE_TIME_LIMIT: (
        'The next run goes on from here. If this repeats, run it once by hand, or raise its "Time limit" on the '
        "Schedule page and, unless an agent runs it, install the tasks again."
    ),
    Remedy.FINISH_IN_ONE_RUN: (
        "The next run then goes on from where it stopped. To finish in one run, raise the schedule's "
        '"Time limit" on the Schedule page.'
    ),
    Remedy.SYNC: "Choose Sync now on Home.",
    Remedy.VERIFY: "Verify the copy.",
    Remedy.REPAIR: "Choose Repair on the Verify page.",
    Remedy.REPAIR_REGULARLY: ("Verify and repair the copy, and give a schedule enough time to do so regularly."),
    Remedy.VERIFY_AGAIN: "Then verify and repair, or wait for the schedule's next run.",
    Remedy.CONFIRM: "Choose Go ahead on the Run page.",
    Remedy.CONFIRM_DELETION: "If they are really gone from BC or from the filter, choose Go ahead on the Run page.",
    Remedy.LOAD_LESS: "Or copy less: give the largest tables a filter or fewer fields on the Data page.",
    Remedy.TRY_AFTER: "Correct it, and try it on the Schedule page, on the After a run tab.",
    Remedy.KEEP_DELETED: "To keep such rows, tick Keep deleted rows in the table's Options, on the Data page.",
    Remedy.SYNC_MORE_OFTEN: "Sync more often, or raise the limit in Settings, on the Status limits tab.",
    # Signing in, and secrets
    Remedy.SIGN_IN: "Open Settings, and sign in.",
    Remedy.CHECK_DATABASE_USER: "Check the database's user and password.",
    Remedy.SET_USER: "Take them out, and enter them in Settings.",
    Remedy.USE_BROWSER: "Choose Browser in Settings, and sign in again.",
    Remedy.USE_BROWSER_IF_DENIED: "If the web page denied access, first choose Browser.",
    Remedy.CHECK_CERTIFICATE: "Choose it in Settings.",
    Remedy.RENEW_CERTIFICATE: (
        "Make a new one, upload it under Certificates & secrets in Entra, and choose its file in Settings."
    ),
    Remedy.EXPORT_CERTIFICATE: (
        "Export it again as a .pfx with its private key, and store that file's password in Settings."
    ),
    Remedy.STORE_SECRET_VALUE: "Enter the secret's Value, not its ID, with the sign-in.",
    Remedy.STORE_NEW_SECRET: "Create a new one under Certificates & secrets in Entra, and store it in Settings.",
    Remedy.STORE_ACCESS_KEY: "Check the user name and the web service access key of the sign-in.",
    Remedy.STORE_DOMAIN_PASSWORD: (
        "Run as a domain account, or enter DOMAIN\\name as the user in Settings, with its password."
    ),
    Remedy.STORE_AS_ADMINISTRATOR: "Store it again in Settings, as an administrator.",
    Remedy.RENEW_SECRET: "Make a new one, and store it in Settings, with its date.",
    Remedy.ENTER_SECRET: "Enter it in Settings, or set {0}.",
    Remedy.ENTER_DATABASE_SECRET: "Enter it in Settings, or set {0}.",
    Remedy.ENTER_FLEET_SECRET: "Enter it as Database password, or set {0}.",
    Remedy.ENTER_ALERT_SECRET: "Enter it on the Schedule page, on the Alerts tab, or set {0}.",
    Remedy.ENTER_EXPORT_SECRET: "Enter the password or key for {1} with the export, or set {0}.",
    Remedy.TYPE_PASSWORD: "Try again, and type it.",
    Remedy.TYPE_SECRET: "Type it, or set {0}.",
    Remedy.GIVE_TASK_SECRETS: "For a scheduled task, choose Share the passwords on the Schedule page.",
    Remedy.GIVE_TASK_SIGN_IN: "For a task, then choose Share the passwords on the Schedule page.",
    # Schedules, tasks and the agent
    Remedy.ENABLE_SCHEDULE: 'Switch "{0}" on, on the Schedule page.',
    Remedy.ADD_VERIFY_SCHEDULE: "Add one on the Schedule page.",
    Remedy.ADD_STATUS_SCHEDULE: "Add one on the Schedule page, on the Alerts tab.",
    Remedy.WRITE_LENGTH: "Enter a whole number, and choose its unit.",
    Remedy.WRITE_INTERVAL: "Enter fewer than 60 seconds, or choose minutes.",
    Remedy.SAY_WHEN: "Enter how often it repeats, or a start time such as 02:00.",
    Remedy.RUN_ON_DAYS: "Choose Once a day, and tick the days.",
    Remedy.REPEAT_IN_MINUTES: "Choose minutes or hours.",
    Remedy.STOP_WAITING: 'First untick it under "Only after", on the After a run tab.',
    Remedy.CREATE_REPORTS_FIRST: "Create them on the Reports page, or remove the schedule.",
    Remedy.KEEP_SECONDS: "Only the agent can run it more often.",
    Remedy.NAME_PROGRAM: 'If it is not there, fill in "Path of bcdesk" under Schedule, Handover.',
    Remedy.LOOK_AT_THE_TASK: (
        "Look at the task on the Schedule page: it may be missing or paused, or its account's password has changed."
    ),
    Remedy.LOOK_AT_THE_AGENT: "If an agent runs it, see the Agent tab.",
    Remedy.INSTALL_NEW_TASK: "If it is new, install the tasks.",
    Remedy.REMOVE_UNKNOWN_TASK: "Install the tasks again on the Schedule page, which removes that task, and then sync.",
    Remedy.FREE_THE_TABLES: "If the other run hangs, cancel it on the Run page. The schedule's next run catches up.",
    Remedy.TEST_ACCOUNT: "Choose Test as this account.",
    Remedy.INSTALL_TASKS: "Start bcdesk as an administrator, and choose Install tasks.",
    Remedy.REMOVE_TASKS: "Remove its tasks, or untick Run the schedules.",
    Remedy.CHOOSE_ACCOUNT: "Choose another under Runs as, on the Task Scheduler tab.",
    Remedy.CHANGE_STYLE: "Change the style on the Schedule page, on the Handover tab.",
    Remedy.START_AGENT: "Read its log and start it on the Schedule page, on the Agent tab.",
    Remedy.STOP_AGENT: "To do without it, choose Stop there.",
    Remedy.USE_SUDO: 'In a terminal, run "bcdesk agent install" or "start" or "remove" with sudo.',
    # Alerts and the fleet
    Remedy.SET_UP_ALERTS: "Fill in the mail form, or paste a webhook's address.",
    Remedy.TEST_ALERTS: "Then choose Send a test.",
    Remedy.STORE_ADDRESS: "Check the network, and the address: store it again on the Schedule page, on the Alerts tab.",
    Remedy.STORE_MAIL_PASSWORD: "Store the password on the Schedule page, on the Alerts tab.",
    Remedy.STORE_MAIL_SECRET_VALUE: "Store the secret's Value, not its ID, on the Schedule page, on the Alerts tab.",
    Remedy.STORE_NEW_MAIL_SECRET: "Create a new one in Entra, and store it on the Schedule page, on the Alerts tab.",
    Remedy.CHECK_MAIL_SERVER: "Check the mail server, its port and the encryption.",
    Remedy.CHECK_MAIL_TENANT: "Check Tenant in the mail form.",
    Remedy.CHECK_MAIL_APPLICATION: "Check Client ID and Tenant in the mail form.",
    Remedy.CORRECT_RECIPIENTS: "Correct To in the mail form.",
    Remedy.SET_GRAPH_SENDER: "Set From to the sign-in name of a user or shared mailbox in Exchange Online.",
    Remedy.SET_SMTP_SENDER: "Set From to a mailbox that this account may send as.",
    Remedy.USE_GRAPH: (
        "Choose Microsoft Graph in the mail form, and give an Entra application the permission Mail.Send."
    ),
    Remedy.ENCRYPT_MAIL: "Choose STARTTLS or TLS.",
    Remedy.SET_MAIL_PORT: 'Its port goes in "Port".',
    Remedy.CLEAR_MAIL_SERVER: 'Leave "Mail server" empty.',
    Remedy.CLEAR_EVENT_LOG: "Clear or enlarge the Application log, or untick it on the Alerts tab.",
    Remedy.SET_FLEET: 'Fill in "Report to".',
    Remedy.NAME_SANDBOX: 'Fill in "Compare with", or the project\'s "Sandbox" on Schedule, on the Alerts tab.',
    Remedy.MOVE_FLEET_PASSWORD: 'Remove it, and enter it as "Database password".',
    Remedy.PUSH: "Then choose Report now.",
    # The apps in Business Central
    Remedy.INSTALL_CONNECTOR: "Install it in Settings.",
    Remedy.UPGRADE_CONNECTOR: "Upgrade it in Settings.",
    Remedy.INSTALL_SERVICE_TASKS: "Install it with Install the BC app, on the Agent tab.",
    Remedy.INSTALL_VERSION_KEYS: (
        "Outside working hours, choose Install version keys, which Settings offers after a test."
    ),
    Remedy.TEST_CONNECTOR: "Then choose Install again, which tests it.",
    Remedy.WAIT_AND_TEST: "Wait a minute, and choose Install again.",
    Remedy.INSTALL_AGAIN: "Correct the cause, and choose Install again.",
    Remedy.KEEP_FOLLOWING: "It may go on in BC. Choose Install again to keep following it, or see {0}.",
    Remedy.UPLOAD_BY_HAND: "Or upload the app by hand, as the tab By hand explains.",
    Remedy.GRANT_OR_UPLOAD: "For {0}.\nOr upload the app by hand, as the tab By hand explains.",
    Remedy.BUILD_ANEW: (
        "If BC then refuses this version as already uploaded, install Microsoft's AL compiler, and bcdesk builds "
        "a new one."
    ),
    Remedy.NAME_IDS: 'If the cause is the object ids, name the right ones with "bcdesk connector install --id-base N".',
    Remedy.INSTALL_BY_HAND: "Install the app by hand: the tab By hand says how.",
    Remedy.GIVE_READ_PERMISSION: (
        "The account also needs read permission on the tables: D365 READ, or the narrower set that "
        '"bcdesk connector install --read-only" makes in a terminal.'
    ),
    Remedy.CHECK_READ_ONLY_SET: "Once the account has the set, take D365 READ away from it, and test the connection.",
    Remedy.REPORT_CONNECTOR_TEST: 'In a terminal, run "bcdesk connector test", and report what it says.',
    Remedy.NAME_BUILT_APP: 'In a terminal, build and install it with "bcdesk connector install --build".',
    Remedy.KEEP_OR_REPLACE_EDITS: (
        'In a terminal, install it as it is by giving "bcdesk connector install" the folder {0}, '
        'or replace those files with "bcdesk connector export" and --force.'
    ),
    Remedy.ALLOW_SYMBOLS: (
        "On premises, enable the server's developer services. Or build the app as the tab By hand explains."
    ),
    Remedy.REINSTALL_COMPILER: "Install the compiler again.",
    Remedy.INSTALL_COMPILER: (
        'Install the AL Language extension in Visual Studio Code, or run "dotnet tool install --global {0}".'
    ),
}


def window_text(wording: Wording) -> str:
    return wording if isinstance(wording, str) else Advice(parts_of(wording)).worded(WORDINGS.__getitem__)
