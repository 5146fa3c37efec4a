"""The dictionary as one HTML page that needs no other file."""

from pathlib import Path

from bcdesk.files.templates import render
from bcdesk.files.writing import require_writable, write_text
from bcdesk.model.control import RunControl
from bcdesk.model.errors import InputError
from bcdesk.project import Project
from bcdesk.reporting.dictionary.reading import Dictionary, read_dictionary
from bcdesk.reporting.dictionary.wording import VIEW_TYPES, view_join


def dictionary_page(dictionary: Dictionary) -> str:
    """The page holds no date, so it changes only when the tables do."""
    referrers: dict[str, list[tuple[str, str]]] = {}
    for entry in dictionary.tables:
        for column in entry.columns:
            for relation in column.relations:
                referrers.setdefault(relation.output, []).append((entry.output, column.name))
    locations = {view.name: location for location, view in dictionary.views}
    return render(
        "dictionary.html",
        {"view_join": lambda column, view: view_join(dictionary.dialect, locations, view, column)},
        dictionary=dictionary,
        referrers=referrers,
        view_types=VIEW_TYPES,
    )


def write_dictionary(project: Project, path: Path, control: RunControl | None = None) -> list[str]:
    """Asks Business Central and the database, writes the page in place of any file there, and returns warnings."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError("file.format", f"{path} is not the name of an HTML page.", "Give one that ends in .html.")
    require_writable(path)
    dictionary = read_dictionary(project, control)
    write_text(path, dictionary_page(dictionary))
    return dictionary.warnings
