"""What a text needs to be safe in CSV and in XML, each with the function that undoes it exactly."""

import re

# The apostrophes in front make the escape reversible: text that looks escaped already gets one more.
_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")
_UNDERSCORE = "_(?=x[0-9A-Fa-f]{4})"
_NOT_IN_XML = re.compile(f"[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|{_UNDERSCORE}")
_NOT_IN_A_NAME = re.compile(r"^[^A-Za-z_À-ÖØ-öø-ž]|[^-.0-9A-Za-z_À-ÖØ-öø-ž]|[ĲĳĿŀŉ]")
_XML_ESCAPE = re.compile("_x((?:000[1-9A-Fa-f]|0010)[0-9A-Fa-f]{4}|(?![Dd][89A-Fa-f])[0-9A-Fa-f]{4})_")


def escape_formula(text: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run."""
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def escape_xml_text(text: str) -> str:
    """Escapes the characters that XML 1.0 has no way to hold."""
    return _NOT_IN_XML.sub(_escape, text)


def escape_xml_name(name: str) -> str:
    return _NOT_IN_A_NAME.sub(_escape, escape_xml_text(name))


def unescape_xml(text: str) -> str:
    """It serves for both texts and names."""
    return _XML_ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)


def xml_root_name(table_name: str) -> str:
    """Nothing is read back from this name, so it is made easy to type after -r."""
    return escape_xml_name(re.sub(r"[^\w.-]", "_", table_name) or "Table")


def _escape(found: re.Match[str]) -> str:
    """This is the form of .NET's XmlConvert."""
    number = ord(found[0])
    return f"_x{number:0{4 if number < 0x10000 else 8}X}_"
