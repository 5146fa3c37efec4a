"""One line of `bcdesk check`: a thing that was tested, and how that went."""

from dataclasses import dataclass
from typing import Literal

from bcdesk.model.errors import ExitCode, Problem
from bcdesk.model.remedies import AdviceParts, Wording, stored_wording

CheckStatus = Literal["ok", "warning", "failed"]


@dataclass(frozen=True)
class CheckLine:
    name: str
    status: CheckStatus
    detail: str
    next_step: str = ""
    code: str = ""
    exit_code: int = ExitCode.DONE
    remedy: AdviceParts = ()

    @classmethod
    def of(cls, name: str, status: CheckStatus, problem: Problem, exit_code: int = ExitCode.DONE) -> "CheckLine":
        return cls(name, status, problem.what, problem.next_step, problem.code, exit_code, problem.remedy)

    @property
    def step(self) -> Wording:
        return stored_wording(self.next_step, self.remedy)
