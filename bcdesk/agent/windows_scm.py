"""Managing a Windows service, and being one. This imports little, since Windows expects a service to answer soon."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import pywintypes
import win32security
import win32service

from bcdesk.model.errors import BcdeskError

_STOP_SECONDS = 60
_RESTART_MILLISECONDS = 10_000
_ERRORS = {
    5: ("task.denied", "Access was denied.", "Start bcdesk with Run as administrator."),
    1053: ("agent.not_started", "The service did not answer.", "Its account must be able to read bcdesk's folder."),
    1057: ("task.account", "Windows does not accept the account.", "Write it as DOMAIN\\name."),
    1058: ("agent.service", "The service is disabled.", "Enable it in Services, and install it again."),
    1069: (
        "task.password",
        "The account could not log on.",
        'Check its password, and that no policy denies it "Log on as a service". Then install the service again.',
    ),
    1072: ("agent.service", "The old service is still being removed.", "Close Services, and install it again."),
    1332: ("task.account", "Windows does not know the account.", "Write it as DOMAIN\\name."),
    1063: ("agent.service", "Only Windows can start the agent with --service.", "Leave that out."),
}


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except pywintypes.error as error:
        other = ("agent.service", f"Windows refused {error.funcname}: {error.strerror}", "Look in its System log.")
        raise BcdeskError(*_ERRORS.get(error.winerror, other)) from None


@contextmanager
def _manager(access: int) -> Iterator[Any]:
    with _translated_errors(), closing(win32service.OpenSCManager(None, None, access)) as manager:
        yield manager


@contextmanager
def _service(name: str, access: int = win32service.SERVICE_ALL_ACCESS) -> Iterator[Any]:
    with (
        _manager(win32service.SC_MANAGER_CONNECT) as manager,
        closing(win32service.OpenService(manager, name, access)) as service,
    ):
        yield service


def require_rights() -> None:
    with _manager(win32service.SC_MANAGER_CREATE_SERVICE):
        pass


def commands(prefix: str) -> dict[str, str]:
    """The command line of each service whose name has that prefix."""
    with _manager(win32service.SC_MANAGER_ENUMERATE_SERVICE) as manager:
        names = [name for name, _, _ in win32service.EnumServicesStatus(manager) if name.startswith(prefix)]
    found = {}
    for name in names:
        with suppress(BcdeskError), _service(name, win32service.SERVICE_QUERY_CONFIG) as service:
            found[name] = win32service.QueryServiceConfig(service)[3]
    return found


def allow_logon(account: str) -> None:
    """The Services window grants this right by itself, but the call that makes a service does not."""
    with _translated_errors():
        sid = win32security.LookupAccountName(None, account.removeprefix(".\\"))[0]
        policy = win32security.LsaOpenPolicy(
            None, win32security.POLICY_CREATE_ACCOUNT | win32security.POLICY_LOOKUP_NAMES
        )
        try:
            win32security.LsaAddAccountRights(policy, sid, ["SeServiceLogonRight"])
        finally:
            win32security.LsaClose(policy)


def define(name: str, description: str, command: str, account: str, password: str | None) -> None:
    kind = (win32service.SERVICE_WIN32_OWN_PROCESS, win32service.SERVICE_AUTO_START, win32service.SERVICE_ERROR_NORMAL)
    settings = (*kind, command, None, 0, None, account, password)
    if name not in commands(name):
        with _manager(win32service.SC_MANAGER_CREATE_SERVICE) as manager:
            win32service.CreateService(manager, name, name, win32service.SERVICE_ALL_ACCESS, *settings).close()
    restarts = {
        "ResetPeriod": 86_400,
        "RebootMsg": "",
        "Command": "",
        "Actions": [(win32service.SC_ACTION_RESTART, _RESTART_MILLISECONDS)] * 3,
    }
    with _service(name) as service:
        win32service.ChangeServiceConfig(service, *settings, name)
        win32service.ChangeServiceConfig2(service, win32service.SERVICE_CONFIG_DESCRIPTION, description)
        win32service.ChangeServiceConfig2(service, win32service.SERVICE_CONFIG_FAILURE_ACTIONS, restarts)


def start(name: str) -> None:
    with _service(name) as service:
        win32service.StartService(service, None)


def stop(name: str) -> None:
    deadline = time.monotonic() + _STOP_SECONDS
    with _service(name) as service:
        while win32service.QueryServiceStatus(service)[1] != win32service.SERVICE_STOPPED:
            if time.monotonic() > deadline:
                raise BcdeskError(
                    "agent.not_stopped", f"The service {name} has not stopped.", "End it in Task Manager."
                )
            with suppress(pywintypes.error):  # A service takes no order while it starts or stops.
                win32service.ControlService(service, win32service.SERVICE_CONTROL_STOP)
            time.sleep(0.2)


def delete(name: str) -> None:
    with _service(name) as service:
        win32service.DeleteService(service)


def serve(name: str, work: Callable[[threading.Event], int]) -> None:
    """Runs as the service until `work` returns its exit code. The event is set when Windows wants it to end."""
    import servicemanager
    import win32serviceutil

    stop_requested = threading.Event()

    class Host(win32serviceutil.ServiceFramework):  # type: ignore[misc]
        _svc_name_ = name

        def SvcStop(self) -> None:
            self.ReportServiceStatus(win32service.SERVICE_STOP_PENDING, waitHint=_STOP_SECONDS * 1000)
            stop_requested.set()

        SvcShutdown = SvcStop

        def SvcDoRun(self) -> None:
            if code := work(stop_requested):
                os._exit(code)  # Windows only restarts a service that has not reported its end.

    with _translated_errors():
        servicemanager.Initialize(name, None)
        servicemanager.PrepareToHostSingle(Host)
        servicemanager.StartServiceCtrlDispatcher()
