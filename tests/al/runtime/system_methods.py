"""The platform's methods for errors, dates, the database and apps, and the System Application's that our apps call."""

import base64
import uuid
from datetime import date

from bcdesk.demo.tables.values import NULL_GUID
from tests.al.compiler.library import method
from tests.al.runtime import formats, values, variables
from tests.al.runtime.values import AlError, DialogError, Failure, UnknownBehaviour


@method("Dialog", "Error(Text, Any...)")
def error(text, *arguments):
    raise DialogError(formats.substituted(text, arguments))


@method("Dialog", "Message(Text, Any...)")
def message(session, text, *arguments):
    session.messages.append(formats.substituted(text, arguments))


@method("System", "GetLastErrorText() Text")
def last_error(session):
    return session.last_error


@method("System", "ClearLastError()")
def clear_last_error(session):
    session.last_error = ""


@method("System", "Clear(Assignable)")
def clear(session, target):
    kind, variable = target
    if kind.kind == "Array":
        raise UnknownBehaviour("Clear of an array, which leaves some types of element as they are")
    variable[0] = variables.initial(session, kind)


@method("System", "CreateGuid() Guid")
def create_guid():
    return str(uuid.uuid4())


@method("System", "IsNullGuid(Guid) Boolean")
def is_null_guid(guid):
    return guid == NULL_GUID


@method("System", "CurrentDateTime() DateTime")
def current_moment(session):
    return values.from_moment(session.clock())


@method("System", "CreateDateTime(Date, Time) DateTime")
def create_moment(day, clock):
    if clock and not day:
        raise AlError("The date is not valid.")
    return day and (day // 2 - 1) * values.DAY + max(clock - 1, 0)


@method("System", "DMY2Date(Integer, Integer, Integer) Date")
def date_of(day, month, year):
    try:
        return values.from_date(date(year, month, day))
    except ValueError:
        raise AlError("The date is not valid.") from None


@method("System", "NormalDate(Date) Date")
def normal_date(day):
    if not day:
        raise AlError("The date is not valid.")
    return day // 2 * 2


@method("System", "ClosingDate(Date) Date")
def closing_date(day):
    return normal_date(day) + 1


@method("System", "Abs(Decimal) Decimal")
def absolute(number):
    return abs(number)


@method("Enum", "AsInteger() Integer", runtime=4.0)
def as_integer(ordinal):
    return ordinal


@method("Database", "Commit()")
def commit(session):
    session.require_no_try()
    if "Error" in session.commit_behaviors:
        raise AlError("Commit is prohibited in the current scope.")
    if not session.commit_behaviors:
        session.commit()


@method("Database", "CompanyName() Text")
def company_name(session):
    return values.to_units(session.company.name)


@method("Database", "UserId() Text")
def user_id():
    return "DEMO"


@method("Database", "MinimumActiveRowVersion() BigInteger", runtime=10.0)
def minimum_active_version(session):
    return min(session.state.high_watermark, session.first_version or session.state.high_watermark)


@method("Database", "LastUsedRowVersion() BigInteger", runtime=10.0)
def last_used_version(session):
    return session.state.version


@method("Database", "SelectLatestVersion()")
def select_latest_version(session):
    session.cache.clear()


@method("NavApp", "GetModuleInfo(Guid, var ModuleInfo) Ok")
def module_info(session, app_id, info):
    if app_id not in session.state.apps:
        raise Failure(f"No installed extension was found with ID '{app_id}'.")
    info[0] = session.state.apps[app_id].version


@method("NavApp", "GetCurrentModuleInfo(var ModuleInfo) Ok")
def current_module_info(session, info):
    module_info(session, session.program.manifest["id"], info)


@method("ModuleInfo", "AppVersion() Version")
def app_version(version):
    return version


@method("Page", "Run(Integer, Record)")
def run_page(session, number, record):
    session.opened_pages.append((number, record))


@method("CurrPage", "Update(Boolean)")
def update_page(save):
    """No page is on a screen here."""


@method("Codeunit Environment Information", "IsSaaSInfrastructure() ?Boolean")
def is_online(session, codeunit):
    return bool(session.environment)


@method("Codeunit Environment Information", "GetEnvironmentName() ?Text")
def environment_name(session, codeunit):
    return session.environment


@method("Codeunit Temp Blob", "FromFieldRef(FieldRef)")
def from_field(content, field):
    """It calculates the field only if that looks empty."""
    if not field.record.read(field.column):
        field.record.calculate(field.column)
    content[:] = [field.record.read(field.column)]


@method("Codeunit Temp Blob", "HasValue() ?Boolean")
def has_value(content):
    return any(content)


@method("Codeunit Temp Blob", "CreateInStream(var InStream)")
def create_stream(content, stream):
    stream[0] = b"".join(content)


@method("Codeunit Base64 Convert", "ToBase64(InStream) ?Text")
def to_base64(codeunit, stream):
    return base64.b64encode(stream).decode()
