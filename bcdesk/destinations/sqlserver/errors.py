"""What SQL Server's error numbers mean for a run."""

import re

from bcdesk.destinations.errors import CONNECTION_LOST, DUPLICATE, sql_error
from bcdesk.model.errors import BcdeskError

# The first that matches counts: a refused database also reports a failed login, and Azure's faults a broken connection.
_BY_NUMBER = {
    "sql.unavailable": {615, 926, 976, 4221, 6005, 18401}
    | {10928, 10929, 10936, 40143, 40197, 40501, 40540, 40613, 49918, 49919, 49920},
    "sql.dependent": {3725, 3727, 4922, 5074},
    "sql.full": {1101, 1105, 3958, 9002, 40544, 40552},
    "sql.blocked": {1205, 1222, 3960},
    DUPLICATE: {1505, 2601, 2627},
    "sql.constraint": {515, 547, 2628, 3609, 8152, 50000},
    "sql.permission": {229, 230, 262, 297, 1088, 2760, 15247},
    "sql.no_database": {911, 4060},
    "sql.login": {18452, 18456, 18487, 18488},
    CONNECTION_LOST: {64, 233, 596, 10053, 10054, 10060},
}
_FIREWALL = 40615

# Windows' own error codes, which the driver passes on as negative numbers beside a text in the machine's language.
_WRONG_PRINCIPAL = 0x80090322 - 2**32
_WRONG_NAME = {_WRONG_PRINCIPAL, 0x800B010F - 2**32}
_EXPIRED = {0x80090328 - 2**32, 0x800B0101 - 2**32}
_UNTRUSTED = {0x80090325 - 2**32, 0x800B0109 - 2**32, 0x800B010A - 2**32}


def translate(error: Exception, connecting: bool = False) -> BcdeskError:
    # pyodbc's errors hold the SQLSTATE and the text. Others may hold only a text, or nothing.
    state, text = (str(part) for part in (("", "", *error.args)[-2:]))
    # The driver ends each of the server's messages with its number. A number elsewhere may be a row's value.
    numbers = {int(number) for number in re.findall(r"\((-?\d+)\)(?= \(SQL\w+\)|; \[|$)", text)}
    message = re.sub(r"\[\w{5}\] |\[(Microsoft|unixODBC|Driver Manager|ODBC [^]]*|SQL Server)\]| \(SQL\w+\)", "", text)
    if connecting and state.startswith("08") and (refusal := _certificate_error(numbers, message)):
        return refusal
    if connecting and _WRONG_PRINCIPAL in numbers:
        # Outside the TLS handshake, the name that is wrong is the one that Kerberos knows the server by.
        return BcdeskError(
            "sql.login",
            f"Windows could not sign in to the SQL Server: {' '.join(message.split())}",
            "Use the server's full name, and have its administrator check its service principal name (SPN).",
        )
    if _FIREWALL in numbers:
        return BcdeskError("sql.firewall", message, "Allow this machine's address in the Azure SQL server's firewall.")
    code = next((code for code, listed in _BY_NUMBER.items() if numbers & listed), None)
    if connecting and code in (None, CONNECTION_LOST):
        code = {"28": "sql.login", "FA": "sql.login", "08": "sql.unreachable", "HY": "sql.unreachable"}.get(state[:2])
    elif code is None:
        code = {"08": CONNECTION_LOST, "40": "sql.blocked", "23": "sql.constraint"}.get(state[:2])
    return sql_error(code or "sql.failed", message)


def _certificate_error(numbers: set[int], message: str) -> BcdeskError | None:
    """Outside Windows every such error has the number -1, and OpenSSL's text, which is always English."""
    if numbers & _WRONG_NAME or "subject name does not match" in message:
        fault = "is made out to another name than the one that was given for the server"
        remedy = "Use the certificate's name as the server, or give it as HostNameInCertificate."
    elif numbers & _EXPIRED or "certificate has expired" in message:
        fault = "has expired, or is not yet valid"
        remedy = "Have it renewed, and check this machine's clock."
    elif numbers & _UNTRUSTED or "certificate" in message.lower():
        fault = "is not trusted by this machine. A newly installed server has a self-signed one"
        remedy = "Install its issuer's certificate here."
    else:
        return None
    return BcdeskError(
        "sql.certificate",
        f"The SQL Server's certificate {fault}.",
        f"{remedy} To go ahead without proof of the server's identity, add TrustServerCertificate=yes to connect.",
    )
