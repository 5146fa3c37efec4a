"""Keeps a project's secrets out of logs, alerts and support bundles."""

import re
from contextlib import suppress
from urllib.parse import unquote

from bcdesk.destinations.servers import server_of
from bcdesk.model.errors import BcdeskError
from bcdesk.model.redaction import redact
from bcdesk.project import Project
from bcdesk.secrets.project_secrets import KINDS, URL_KINDS, secret_for
from bcdesk.secrets.store import DEMO_SECRET

_LOOKS_SECRET = re.compile(
    r"""(?ix)
    ( (?:password|pwd|secret|token|api[_-]?key|\bsig) "?\s*=\s*  |  \b(?:Bearer|Negotiate)\ (?=[\w+/=.-]{16}) )
    ( \{(?:[^}]|\}\})*\} | "[^"\n]*" | '[^'\n]*' | [^\s;&"]+ )
    | (://[^/\s:@]*:) \S+ (?=@)"""
)


def _tokens_in(text: str) -> set[str]:
    """What may be a key in a command or a statement. Plain names stay, since an error is of no use without them."""
    words = re.findall(r"[\w+%~-]{12,}", text) + re.findall(r"[A-Za-z0-9+/]{20,}=+", text)
    found = {word for word in words if re.search(r"\d", word) or re.search("[A-Za-z]{24}", word)}
    for rest in re.findall(r"""(?i)https?://[^/?\s"']+([^\s"']*)""", text):
        found |= {*re.findall("[^/?&=]{16,}", rest), *re.findall("=([^&]{12,})", rest)}
    found |= set(re.findall(r"""(?i)(?:key|token|secret|password|code)["']?[ :=]+N?["']?([\w.+/~=-]{12,})""", text))
    return found | set(map(unquote, found))


class Scrubber:
    """Takes out the secrets that this account can read, the tokens in [after], and whatever is written like one."""

    def __init__(self, project: Project | None) -> None:
        self._secrets: set[str] = set()
        for kind in KINDS if project else ():
            with suppress(BcdeskError):
                assert project
                value = secret_for(project, kind).find() or ""
                self._secrets |= {value, *(re.findall("[^/?&=]{12,}", value)[1:] if kind in URL_KINDS else ())}
        with suppress(BcdeskError):
            self._secrets |= {
                server_of(project.settings.destination.connect, project.folder).password if project else ""
            }
        if project:
            self._secrets |= _tokens_in(f"{project.settings.after.command}\n{project.settings.after.sql}")
        self._secrets -= {"", DEMO_SECRET}
        self._secrets |= {each.replace("\\", "\\\\").replace('"', '\\"') for each in self._secrets}

    def __call__(self, text: str) -> str:
        return _LOOKS_SECRET.sub(lambda found: f"{found[1] or found[3]}***", redact(text, self._secrets))
