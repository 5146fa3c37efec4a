"""Text that is valid, but that a spreadsheet or a paste has probably made of something else."""

import re
import unicodedata

from bcdesk.model.tables import Field, FieldType

_EXPONENT = re.compile(r"[1-9](?:[.,][0-9]+)?E\+[0-9]{2}")
_TEXT_FORMULA = re.compile(r'=".*"')
_TOTALS = ("Total", "Totals", "Grand Total", "Subtotal", "Sum", "Summe", "Gesamt", "I alt", "Totaal")


def damage_to_text(text: str) -> str:
    """Returns a sentence without its subject, or nothing if the text looks right."""
    if _EXPONENT.fullmatch(text):
        return "looks like a long number that a spreadsheet has shortened, such as 1.23457E+11"
    if _TEXT_FORMULA.fullmatch(text):
        return 'is a formula for a spreadsheet, such as ="0123"'
    return ""


def damage_to_key(field: Field, text: str) -> str:
    """A damaged key misses the record that was meant, and makes another."""
    if field.type == FieldType.CODE and (code := text.strip(" ")):
        if code in _TOTALS:
            return "looks like the label of a row of totals. Remove the row, or write the code in capitals"
        for character in (code[0], code[-1]):
            if character.isspace() or unicodedata.category(character) in ("Cc", "Cf"):
                return f"begins or ends with the invisible character U+{ord(character):04X}"
    return damage_to_text(text)
