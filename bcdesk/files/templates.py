"""The templates of the files that bcdesk writes."""

from collections.abc import Callable, Mapping
from importlib.resources import files
from typing import Any

import jinja2


def template_text(name: str) -> str:
    return (files("bcdesk_resources") / "templates" / name).read_text("utf-8")


def render(template: str, filters: Mapping[str, Callable[..., str]] | None = None, **values: Any) -> str:
    """In HTML and XML every value is escaped. Any other template must pass each through a filter that quotes it."""
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(template_text),
        autoescape=jinja2.select_autoescape(),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= filters or {}
    return environment.get_template(template).render(values)
