"""A person's sign-in for a project. Runs never ask for one."""

import secrets
from collections.abc import Callable

from bcdesk.bc.auth.delegated import DelegatedSignIn, SignInPrompt, cache_path, read_cache, saved_user
from bcdesk.model.control import RunControl
from bcdesk.model.errors import InputError
from bcdesk.planning.connect import open_source
from bcdesk.project import Project
from bcdesk.secrets.store import Secret


def sign_in(project: Project, show_prompt: Callable[[SignInPrompt], object], control: RunControl) -> str:
    """Returns who signed in. The key is stored first, so that a missing keyring is found before anyone types."""
    key_secret = _cache_key_secret(project)
    if not (key := key_secret.find()):
        key_secret.store(key := secrets.token_urlsafe(32))
    with open_source(project, control, key) as source:
        assert isinstance(source.http.sign_in, DelegatedSignIn)
        source.http.sign_in.sign_in_interactively(show_prompt, control)
        return source.http.sign_in.user


def signed_in_user(project: Project) -> str:
    """Returns whose sign-in is saved, or an empty text. Entra is not asked whether it is still valid."""
    key = _cache_key_secret(project).find()
    return saved_user(read_cache(cache_path(project.folder, project.settings.source), key)) if key else ""


def sign_out(project: Project) -> bool:
    key_secret, path = _cache_key_secret(project), cache_path(project.folder, project.settings.source)
    was_there = path.exists()
    path.unlink(missing_ok=True)
    key_secret.forget()
    return was_there


def _cache_key_secret(project: Project) -> Secret:
    source = project.settings.source
    if not source.is_delegated:
        what = f'The project has auth = "{source.auth}", for which nobody signs in.'
        raise InputError("sign_in.not_needed", what, 'Use `bcdesk secret`, or set auth = "device" or "browser".')
    return Secret.of_source(source)
