"""An [[exports]] entry: a table or an endpoint that is written to a file, on this machine or on a server."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import quote

from pydantic import BeforeValidator, Field, field_validator, model_validator

from bcdesk.model.endpoints import Endpoint
from bcdesk.model.errors import InputError, InvalidValue
from bcdesk.model.names import avoid_device_name, did_you_mean, same_name
from bcdesk.model.remote import RemoteFile, is_remote
from bcdesk.project.masks import NO_MASKS, Masks
from bcdesk.project.section import Names, Number, Section, refuse_control_characters, to_lower_case

FileFormat = Literal["csv", "json", "xml", "xlsx"]
FORMATS: tuple[str, ...] = get_args(FileFormat)
COMPANY = "{company}"
_OWN_FILES = re.compile(
    r"bcdesk\.toml|bccl-import\.txt|bcdesk-(id|hosts|profile)\.json|(logs|mapping|tasks)/.*|"
    r"(first)?runbccl\.cmd|(runbook|beforethevisit)\.html"
)


def _name_tab(value: Any) -> Any:
    """White space is trimmed from every setting, so a tab is kept as a word."""
    return "tab" if isinstance(value, str) and value.lower() in ("\t", "\\t", "tab") else value


class ExportSettings(Section):
    name: str = Field(min_length=1, max_length=80)
    """The export's name, of up to 80 characters. Commands and schedules choose it by this."""
    table: Number = Field(default=0, ge=0, le=2**31 - 1)
    """The table's number in BC. Give either this or `endpoint`."""
    endpoint: str = ""
    """An API, or a published page or query, such as `api/v2.0/items`."""
    mapping: str = ""
    """A mapping file, which chooses and renames fields."""
    view: str = ""
    """A filter on the rows, in BC's view syntax. It may hold a window of dates that moves, such as `{today(-7)}..`."""
    companies: Names = ()
    """Exports only these of the companies in `[source]`."""
    mask: Masks = NO_MASKS
    """Fields to blank or hash in this file, besides those that `[[tables]]` masks."""
    to: str = Field(min_length=1)
    """A file, or `sftp://user@host:port/path`, or the same with `ftps` or `ftp`. With `{company}` in it, each company
    gets a file of its own. Otherwise several companies share one file, whose first column is `_company`."""
    format: Annotated[Literal["", FileFormat], BeforeValidator(to_lower_case)] = ""
    """The file's format. By default it is the extension of `to`."""
    separator: Annotated[str, BeforeValidator(_name_tab)] = ""
    """For CSV: the character between values, or `tab`. By default a comma."""
    worksheet: str = ""
    """For Excel: the name of the sheet. By default it is the table's."""
    option_names: bool = False
    """Writes options as their names, and not as numbers."""
    raw_csv: bool = False
    """For CSV: puts no apostrophe before text that a spreadsheet would take for a formula."""
    allow_ftp: bool = False
    """Allows plain FTP to another machine, which sends the password and the file unencrypted."""

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str) -> str:
        refuse_control_characters(name)
        return name

    @field_validator("endpoint")
    @classmethod
    def _check_endpoint(cls, endpoint: str) -> str:
        if endpoint:
            Endpoint.parse(endpoint)
        return endpoint

    @field_validator("separator")
    @classmethod
    def _check_separator(cls, separator: str) -> str:
        if separator not in ("", "tab") and (len(separator) > 1 or separator.isalnum() or separator in '".-'):
            raise InvalidValue("cannot separate values", 'Give one character such as ";", or "tab".')
        return separator

    @field_validator("to")
    @classmethod
    def _check_target(cls, to: str) -> str:
        refuse_control_characters(to)
        to = re.sub(re.escape(COMPANY), COMPANY, to, flags=re.IGNORECASE)
        if is_remote(to):
            if COMPANY in to.split("/")[2]:
                raise InvalidValue(f"has {COMPANY} in the server's name or the user", "Move it to the path.")
            try:
                RemoteFile.parse(to)
            except InputError as error:
                raise InvalidValue(f"cannot be used. {error.what.removesuffix('.')}", error.step) from None
        if re.search("[{}]", to.replace(COMPANY, "")):
            raise InvalidValue(f"has braces, in which only {COMPANY} may stand", "Remove the others.")
        if to.endswith(("/", "\\")):
            raise InvalidValue("names a folder", "Add the name of the file.")
        return to

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.table and self.endpoint:
            raise InvalidValue("has both table and endpoint", "Remove one.")
        if not (self.table or self.endpoint):
            raise InvalidValue('needs table, a number from 1 up, or endpoint, as in "api/v2.0/items"')
        if self.file_format not in FORMATS:
            step = "End the file's name in .csv, .json, .xml or .xlsx, or give format."
            raise InvalidValue("does not say in which format to write", step)
        for key, needed in (("separator", "csv"), ("raw_csv", "csv"), ("worksheet", "xlsx")):
            if getattr(self, key) and self.file_format != needed:
                raise InvalidValue(f"has {key}, which only the format {needed} takes", "Remove it.")
        return self

    @property
    def ref(self) -> int | str:
        """The source finds the table by this: an endpoint's path, or a table's number."""
        return str(Endpoint.parse(self.endpoint)) if self.endpoint else self.table

    @property
    def file_format(self) -> str:
        return self.format or self.to.rpartition(".")[2].lower()

    @property
    def separator_character(self) -> str:
        return "\t" if self.separator == "tab" else self.separator or ","

    @property
    def is_remote(self) -> bool:
        return is_remote(self.to)

    @property
    def has_file_per_company(self) -> bool:
        return COMPANY in self.to

    def target_for(self, company: str) -> str:
        """`to`, with the company's name in a form that is one part of a path on any system."""
        name = re.sub(r'[\x00-\x1f<>:"/\\|?*{}]', "_", company).strip(" .") or "_"
        name = avoid_device_name(name)
        return self.to.replace(COMPANY, quote(name, safe="") if self.is_remote else name)


def target_key(target: str) -> str:
    """This is equal for two spellings of one file. Case does not count, since it does not on Windows."""
    if not is_remote(target):
        return posixpath.normpath(target.replace("\\", "/")).casefold()
    file = RemoteFile.parse(target)
    return f"{file.login.replace('ftps:', 'ftp:', 1)}/{posixpath.normpath(file.path)}".casefold()


def is_own_file(relative: str, named: Iterable[str]) -> bool:
    """Whether the project itself uses this path in its folder. `named` are the files that its settings name."""
    key = target_key(relative)
    return bool(_OWN_FILES.fullmatch(key)) or key in map(target_key, filter(None, named))


def require_distinct(exports: Sequence[ExportSettings], named_files: Sequence[str]) -> None:
    for number, export in enumerate(exports):
        if is_own_file(export.to, named_files):
            what = f'has "{export.name}", which would overwrite {export.to}, a place that the project itself uses'
            raise InvalidValue(what, "Write it to another folder, such as out.")
        for other in exports[:number]:
            if same_name(other.name, export.name):
                raise InvalidValue(f'has two that are called "{export.name}"', "Rename one.")
            is_for_other_companies = (
                export.has_file_per_company
                and export.companies
                and other.companies
                and not any(same_name(one, two) for one in export.companies for two in other.companies)
            )
            if target_key(other.to) == target_key(export.to) and not is_for_other_companies:
                what = f'has "{other.name}" and "{export.name}", which would both write {export.to}'
                raise InvalidValue(what, "Give one of them another file.")


def pick_exports(exports: Sequence[ExportSettings], names: Sequence[str]) -> list[ExportSettings]:
    """The exports that are named, or all if none is."""
    listed = [export.name for export in exports]
    for name in names:
        if not any(same_name(name, own) for own in listed):
            step = f"{did_you_mean(name, listed)}It has {'; '.join(listed) or 'none'}."
            raise InputError("export.unknown", f'The project has no export "{name}".', step)
    return [export for export in exports if not names or any(same_name(name, export.name) for name in names)]
