"""Work that runs in threads beside the agent's loop, so that nothing can hold the loop up."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from bcdesk.agent.log import AgentLog
from bcdesk.model.clock import SystemClock
from bcdesk.model.control import RunControl
from bcdesk.model.errors import BcdeskError, Cancelled, Problem, as_bcdesk_error
from bcdesk.model.limits import DEFAULT_LIMITS, RunLimits

T = TypeVar("T")


@dataclass(frozen=True)
class AgentLimits:
    """How long an agent waits for things, in seconds."""

    tick: float = 0.25
    """The pause between two passes of the loop, unless a job ends first."""
    reload_delay: float = 1
    """How long the project's file must stay the same before it is read again."""
    first_backoff: float = 5
    longest_backoff: float = 300
    retry_window: float = 2 * 3600
    """How long after it came due a failed run is tried again. After that, a night's load is left to the next night."""
    quiet_cycles: float = 300
    """How long a sync that repeats within a minute may go unreported while every run ends alike."""
    stop: float = 30
    """How long a stopping agent waits for its jobs."""
    last_poll: float = 10
    """How long it then waits for Business Central to take back its unfinished tasks."""
    stuck: float = 600
    """How long a job may ignore the request to stop before the agent ends."""
    runs: RunLimits = DEFAULT_LIMITS
    """The limits of the runs that its schedules start."""


@dataclass(frozen=True)
class AgentContext:
    """What all parts of one agent share."""

    log: AgentLog
    clock: SystemClock
    limits: AgentLimits
    wake: threading.Event = field(default_factory=threading.Event)
    """A job sets this when it ends, so that the loop deals with its result at once."""


class AgentJob(Generic[T]):
    """A thread of work. Once it is over, it has a result or a problem."""

    def __init__(self, context: AgentContext, title: str, work: Callable[[threading.Event], T], seconds: float) -> None:
        """`work` is to end when its event is set, which happens after `seconds` unless that is 0."""
        self.title = title
        self.stop = threading.Event()
        self.result: T | None = None
        self.problem: Problem | None = None
        self.is_over = self.timed_out = False
        self._context = context
        self._stuck_at = math.inf
        threading.Thread(target=self._run, args=(work, seconds), name="bcdesk-job", daemon=True).start()

    @property
    def was_cancelled(self) -> bool:
        return self.problem == Cancelled().problem

    def require_not_stuck(self) -> None:
        """Only the end of the process can end a thread that is stuck in a driver, so this error ends the agent."""
        if self.stop.is_set() and not self.is_over:
            now = self._context.clock.monotonic()
            self._stuck_at = min(self._stuck_at, now + self._context.limits.stuck)
            if now > self._stuck_at:
                raise BcdeskError(
                    "agent.stuck",
                    f"{self.title} was told to stop and has not, so the agent ends.",
                    "Its service starts it again. If this repeats, report it with `bcdesk support`.",
                    retryable=True,
                )

    def _run(self, work: Callable[[threading.Event], T], seconds: float) -> None:
        timed_out = threading.Event()
        try:
            with self._context.clock.time_limit(seconds, RunControl(stop=self.stop)) as timed_out:
                self.result = work(self.stop)
        except Exception as error:
            self.problem = as_bcdesk_error(error).problem
        finally:
            self.timed_out = timed_out.is_set()
            self.is_over = True
            self._context.wake.set()


class Backoff:
    """Each failure in a row doubles the pause. One that will not pass, such as a wrong password, gets the longest."""

    def __init__(self, context: AgentContext) -> None:
        self._clock, self._limits = context.clock, context.limits
        self.clear()

    @property
    def seconds_left(self) -> float:
        return max(0, self._until - self._clock.monotonic())

    def record_failure(self, is_retryable: bool, longest: float = math.inf) -> None:
        pause = max(self._limits.first_backoff, 2 * self._pause) if is_retryable else math.inf
        self._pause: float = min(pause, self._limits.longest_backoff, longest)
        self._until = self._clock.monotonic() + self._pause

    def clear(self) -> None:
        self._pause = self._until = 0.0
