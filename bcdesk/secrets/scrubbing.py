"""Keeps a project's secrets out of logs, alerts and support bundles."""

import re
from contextlib import suppress
from urllib.parse import unquote

from bcdesk.destinations.servers import server_of
from bcdesk.model.errors import BcdeskError
from bcdesk.model.redaction import redact
from bcdesk.project import Project
from bcdesk.secrets.export_secrets import export_secrets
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


def _secrets_of(project: Project) -> set[str]:
    secrets = _tokens_in(f"{project.settings.after.command}\n{project.settings.after.sql}")
    for kind in KINDS:
        with suppress(BcdeskError):
            value = secret_for(project, kind).find() or ""
            secrets.add(value)
            if kind in URL_KINDS:
                # A server may echo just the key in a webhook's address. The first long part is the host.
                secrets.update(re.findall("[^/?&=]{12,}", value)[1:])
    secrets.update(secret.find_optional() for secret in export_secrets(project))
    with suppress(BcdeskError):
        secrets.add(server_of(project.settings.destination.connect, project.folder).password)
    return secrets


class Scrubber:
    """Takes out the secrets that this account can read, the tokens in [after], and whatever is written like one."""

    def __init__(self, project: Project | None) -> None:
        secrets = _secrets_of(project) - {"", DEMO_SECRET} if project else set()
        # A secret is also hidden where JSON has escaped it.
        self._secrets = secrets | {secret.replace("\\", "\\\\").replace('"', '\\"') for secret in secrets}

    def __call__(self, text: str) -> str:
        return _LOOKS_SECRET.sub(lambda match: f"{match[1] or match[3]}***", redact(text, self._secrets))
