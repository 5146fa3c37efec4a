"""What people and the Job Queue do in the app for service tasks, and what its pages show."""

from bcdesk.demo import steps
from bcdesk.demo.storage.task_records import AgentRow, RunLogRow, RunRow, TaskRecords, TaskRow
from bcdesk.demo.tables.values import NULL_GUID
from tests.al.runtime import formats, record_methods, values
from tests.al.runtime.records import Record
from tests.al.runtime.values import AlError


class Row:
    """A record of one of the app's tables, with its fields by name, as Python values."""

    def __init__(self, session, table):
        self.record = Record(session, session.table_named(table))

    def __getitem__(self, name):
        column = self.record.table.named[name.lower()]
        value = self.record.read(column)
        if column.type.kind == "DateTime":
            return values.to_moment(value) if value else None
        if column.type.kind in ("Enum", "Option"):
            return formats.written(column.type, value).lower()
        return values.from_units(value) if isinstance(value, str) else value

    def __setitem__(self, name, value):
        column = self.record.table.named[name.lower()]
        self.record.write(column, formats.evaluated(column.type, values.to_units(str(value))))

    def __iter__(self):
        found = self.record.start(forward=True)
        while found:
            yield self
            found = self.record.advance(forward=True)


def press(session, page, action, record=None):
    """Chooses an action on a page. A message counts as a refusal."""
    owner = session.program.symbols.find("page", page)
    (section,) = (each for each in owner.all_of("action") if each.arguments == [action])
    session.call(section.procedure("OnAction"), record=record)
    if session.messages:
        raise AlError(session.messages.pop())


def find_task(session, code):
    task = Row(session, "bcdesk Service Task")
    task["Code"] = code
    record_methods.find(task.record)
    return task


def _save_task(session, step):
    task = Row(session, "bcdesk Service Task")
    task["Code"] = step.code
    exists = values.succeeds(record_methods.find, task.record)
    task["Task Action"], task["Table Name"], task["Agent Name"] = step.action, step.table, step.agent
    task["Kind"], task["Enabled"] = "Automation" if step.automation else "One-off", step.enabled
    (record_methods.modify if exists else record_methods.insert)(task.record, with_trigger=True)
    session.commit()


def _run_now(session, step):
    press(session, "bcdesk Service Tasks", "RunNow", find_task(session, step.code).record)


def _cancel(session, step):
    code = find_task(session, step.code)["Code"]
    numbers = [run["Entry No."] for run in Row(session, "bcdesk Task Run") if run["Task Code"] == code]
    latest = Row(session, "bcdesk Task Run")
    latest["Entry No."] = max(numbers, default=0)
    press(session, "bcdesk Task Runs", "CancelRun", latest.record)


def _run_job_queue(session, step):
    if not any(Row(session, "Job Queue Entry")):
        press(session, "bcdesk Service Tasks", "CreateJobQueueEntry")
    session.call(session.program.symbols.find("codeunit", "bcdesk Queue Automations").procedure("OnRun"))


STEPS = {
    steps.ServiceTask: _save_task,
    steps.RunTask: _run_now,
    steps.CancelTask: _cancel,
    steps.JobQueue: _run_job_queue,
}


def records(session):
    """The app's tables, in the form in which the twin keeps its own."""
    tables, logs = {}, {}
    for row in Row(session, "bcdesk Agent Table"):
        tables.setdefault(row["Agent Name"], []).append(row["Table Name"])
    for row in Row(session, "bcdesk Task Log"):
        logs.setdefault(row["Run No."], []).append(RunLogRow(row["Logged At"], row["Level"], row["Line Text"]))
    agents = {
        row["Name"]: AgentRow(
            row["Name"],
            row["Host"],
            row["Agent Version"],
            tuple(tables.get(row["Name"], ())),
            row["Last Heartbeat"],
            row["Available Until"] or row["Last Heartbeat"],
        )
        for row in Row(session, "bcdesk Agent")
    }
    tasks = {
        row["Code"]: TaskRow(
            row["Code"],
            row["Task Action"],
            row["Table Name"],
            row["Agent Name"],
            row["Kind"] == "automation",
            row["Enabled"],
        )
        for row in Row(session, "bcdesk Service Task")
    }
    runs = {row["SystemId"]: _run(row, logs.pop(row["Entry No."], ())) for row in Row(session, "bcdesk Task Run")}
    assert not logs, "A run is gone, and its log is left."
    return TaskRecords(agents, tasks, runs)


def _run(row, logs):
    return RunRow(
        id=row["SystemId"],
        task=row["Task Code"],
        action=row["Task Action"],
        table=row["Table Name"],
        for_agent=row["Requested Agent"],
        queued=row["Queued At"],
        status=row["Status"],
        agent=row["Agent Name"],
        instance="" if row["Instance Id"] == NULL_GUID else row["Instance Id"],
        queued_again=None if row["Waiting Since"] == row["Queued At"] else row["Waiting Since"],
        lease_ends=row["Leased Until"],
        started=row["Started At"],
        ended=row["Ended At"],
        attempts=row["Attempts"],
        lapses=row["Lapses"],
        cancel=row["Cancel Requested"],
        inserted=row["Rows Inserted"],
        updated=row["Rows Updated"],
        deleted=row["Rows Deleted"],
        skipped=row["Rows Skipped"],
        message=row["Last Message"],
        last_line=row["Last Reported No."],
        logs=tuple(logs),
    )
