"""The methods of Text and TextBuilder, Format and Evaluate. `Texts` owns those that are called by their name alone."""

import re

from bcdesk.demo.tables.values import to_upper
from tests.al.compiler.library import method
from tests.al.runtime import formats
from tests.al.runtime.values import AlError, UnknownBehaviour


@method("System", "Format(Any, [Integer], [Integer]) Text")
def format_value(value, length=0, form=0):
    if length:
        raise UnknownBehaviour("Format with a length")
    return formats.written(*value, form)


@method("System", "Evaluate(Assignable, Text, [Integer]) Ok")
def evaluate(target, text, form=0):
    kind, variable = target
    if kind.kind == "FieldRef":
        field = variable[0]
        field.record.write(field.column, formats.evaluated(field.column.type, text, form))
    else:
        variable[0] = formats.evaluated(kind, text, form)


@method("Texts", "StrSubstNo(Text, Any...) Text")
def substitute(text, *arguments):
    return formats.substituted(text, arguments)


@method("Texts", "StrLen(Text) Integer")
def length_of(text):
    return len(text)


@method("Texts", "MaxStrLen(Any) Integer")
def longest(value):
    kind, _ = value
    return kind.length or (1024 if kind.kind == "Code" else 2**31 - 1)


@method("Texts", "StrPos(Text, Text) Integer")
def position_of(text, part):
    return text.find(part) + 1 if part else 0


@method("Texts", "CopyStr(Text, Integer, [Integer]) Text")
def copy(text, position, length=2**31):
    if position < 1 or length < 0:
        number, value = (2, position) if position < 1 else (3, length)
        raise AlError(
            f"The value of COPYSTR parameter {number} is outside of the permitted range. The current value is: {value}."
        )
    return text[position - 1 : position - 1 + length]


@method("Texts", "DelChr(Text, [Text], [Text]) Text")
def delete_characters(text, where="=", which=" "):
    if set(where) - set("<>="):
        raise AlError("The value of DELCHR parameter 2 is not valid.")
    if "=" in where:
        return text.translate(dict.fromkeys(map(ord, which)))
    text = text.lstrip(which) if "<" in where else text
    return text.rstrip(which) if ">" in where else text


@method("Texts", "LowerCase(Text) Text")
@method("Text", "ToLower() Text")
def lower_case(text):
    return "".join(letter.lower()[0] for letter in text)


@method("Texts", "UpperCase(Text) Text")
@method("Text", "ToUpper() Text")
def upper_case(text):
    return to_upper(text)


@method("Text", "Trim() Text")
def trim(text):
    return text.strip()


@method("Text", "Contains(Text) Boolean")
def contains(text, part):
    return part in text


@method("Text", "StartsWith(Text) Boolean")
def starts_with(text, part):
    return text.startswith(part)


@method("Text", "EndsWith(Text) Boolean")
def ends_with(text, part):
    return text.endswith(part)


@method("Text", "IndexOf(Text, [Integer]) Integer")
def index_of(text, part, start=1):
    _require_within(text, start, 0)
    return text.find(part, start - 1) + 1


@method("Text", "Substring(Integer, [Integer]) Text")
def substring(text, start, count=None):
    _require_within(text, start, count or 0)
    return text[start - 1 :][:count]


@method("Text", "Replace(Text, Text) Text")
def replace(text, old, new):
    if not old:
        raise AlError("An invalid argument was passed to a 'Text' data type method.")
    return text.replace(old, new)


@method("Text", "Split(Text...) List of [Text]")
def split(text, *separators):
    return re.split("|".join(re.escape(each) for each in separators if each) or r"\s", text)


@method("TextBuilder", "Append(Text) Ok")
def append(parts, text):
    parts.append(text)


@method("TextBuilder", "ToText() Text")
def to_text(parts):
    return "".join(parts)


def _require_within(text, start, count):
    if start < 1 or count < 0 or start + count > len(text) + 1:
        raise AlError("An invalid argument was passed to a 'Text' data type method.")
