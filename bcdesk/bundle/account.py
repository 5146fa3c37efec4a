"""The tasks' account: giving it the project's secrets, and proving that it can run."""

import socket
from contextlib import ExitStack
from datetime import UTC, datetime

import msgspec

from bcdesk.bundle.scheduler import Scheduler, refusal, result_in_words
from bcdesk.bundle.scripts import ANSWER
from bcdesk.bundle.server import TaskAccount
from bcdesk.bundle.task_xml import account_task
from bcdesk.files.versioned import FORMAT_VERSION, read_versioned
from bcdesk.files.writing import write_text
from bcdesk.model.checks import CheckLine
from bcdesk.model.errors import BcdeskError, Problem
from bcdesk.model.remedies import Remedy
from bcdesk.model.values import digest
from bcdesk.project import Project
from bcdesk.secrets import machine_store
from bcdesk.secrets.passwords import move_password_to_keyring
from bcdesk.secrets.project_secrets import secrets_in_use
from bcdesk.secrets.store import Secret

_TEST_RECORD = "account-test.json"


class AccountTest(msgspec.Struct, frozen=True):
    version: int
    subject: str
    """This is a digest of all that the test depends on."""
    account: str
    at: str
    checks: list[CheckLine]


class _Answer(msgspec.Struct):
    checks: list[CheckLine] = []
    problem: Problem | None = None


def run_account_test(project: Project, password: str) -> AccountTest | None:
    """Runs `bcdesk check` through a one-off task, unless the account is a service's. The bundle must be written."""
    (project.logs / _TEST_RECORD).unlink(missing_ok=True)
    if _account(project).is_service:
        return None
    checks = _run_as_account(project, "", password).checks
    at = datetime.now(UTC).isoformat(timespec="seconds")
    test = AccountTest(FORMAT_VERSION, _settings_digest(project), _account(project).local_name, at, checks)
    write_text(project.logs / _TEST_RECORD, msgspec.json.encode(test).decode())
    return test


def last_account_test(project: Project) -> AccountTest | None:
    """Returns None after a change of the account, the machine, the source, the database or the secret's date."""
    test = read_versioned(project.logs / _TEST_RECORD, AccountTest)
    if test and test.version == FORMAT_VERSION and test.subject == _settings_digest(project):
        return test
    return None


def readiness_problem(project: Project, test: AccountTest | None) -> Problem | None:
    """A set-up is not finished until the tasks' account itself has signed in at both ends."""
    if _account(project).is_service:
        what = f"No task can test {_account(project).name}."
        return Problem("task.untested", what, "Start its job in SQL Server Agent, and read the job's history.")
    if test is None:
        what = f"Nothing shows yet that {_account(project).local_name} can sign in."
        return Problem.of("task.untested", what, Remedy.TEST_ACCOUNT)
    failed = next((line for line in test.checks if line.status == "failed"), None)
    return Problem.of(failed.code, f"As {test.account}: {failed.detail}", failed.step) if failed else None


def copy_secrets_to_machine_store(project: Project) -> list[Secret]:
    """Copies this account's secrets to protected files that the tasks' account can read."""
    secrets, account = _secrets_to_copy(project), _account(project)
    for secret, value in secrets.items():
        machine_store.store(secret.file_name, value, account.built_in_sid or account.local_name)
    if account.is_service:
        Scheduler(project).grant(account.name)
    return list(secrets)


def copy_secrets_to_keyring(project: Project, password: str) -> list[Secret]:
    """Has the tasks' account put the secrets into its own keyring.

    They reach it through the machine's store, and are then removed from there.
    """
    secrets, account = _secrets_to_copy(project), _account(project)
    reader = account.built_in_sid or account.local_name
    # After a failure, only the permissions that were given here are taken back.
    with ExitStack() as undo:
        for secret, value in secrets.items():
            if not machine_store.readers(secret.file_name, reader):
                undo.callback(machine_store.forget, secret.file_name, reader)
            machine_store.store(secret.file_name, value, reader)
        _run_as_account(project, "keep", password)
        undo.pop_all()
    for secret in secrets:
        machine_store.forget(secret.file_name, reader)
    return list(secrets)


def import_from_machine_store(project: Project) -> list[Secret]:
    """This is the half of `copy_secrets_to_keyring` that runs as the tasks' account."""
    found = {secret: value for secret in secrets_in_use(project) if (value := machine_store.find(secret.file_name))}
    if not found:
        raise BcdeskError("secret.missing", "The machine's store holds no secret that this account may read.")
    for secret, value in found.items():
        secret.store_in_keyring(value)
    return list(found)


def _secrets_to_copy(project: Project) -> dict[Secret, str]:
    """A database's password that is missing is left for the test to report: some servers ask for none."""
    source, *others = secrets_in_use(move_password_to_keyring(project, lambda _: None))
    required = {source: source.read()} if project.settings.source.secret_use == "required" else {}
    return required | {secret: value for secret in (source, *others) if (value := secret.find())}


def _run_as_account(project: Project, step: str, password: str) -> _Answer:
    scheduler, path = Scheduler(project), project.path(ANSWER)
    path.unlink(missing_ok=True)
    result = scheduler.run_once(account_task(project, step), password)
    try:
        answer = msgspec.json.decode(path.read_bytes(), type=_Answer)
        path.unlink()
    except (OSError, msgspec.DecodeError):
        raise refusal(result) or BcdeskError(
            "task.no_answer",
            f"The task of {_account(project).local_name} left no answer. Its result: {result_in_words(result)}.",
            "See logs\\Account.log. The account must be able to start bcdesk, to read the project and to write logs, "
            'and needs the right "Log on as a batch job".',
        ) from None
    if problem := answer.problem:
        raise BcdeskError(problem.code, f"As {_account(project).local_name}: {problem.what}", problem.step)
    return answer


def _account(project: Project) -> TaskAccount:
    return TaskAccount(project.settings.bundle.account)


def _settings_digest(project: Project) -> str:
    settings, source = project.settings, project.settings.source
    parts = (socket.gethostname(), project.folder, _account(project).local_name.casefold(), settings.bundle.program)
    ends = (Secret.of_source(source).service, source.secret_expires, settings.destination.connect)
    return digest(repr((parts, ends)))
