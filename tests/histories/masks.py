"""A text field that is hashed or blanked, from a history's first run or from a later step."""

import hmac

KEY = "The key of the random histories, which guards nothing."
_OF_THE_ADMINISTRATOR = {"Backup", "Aside"}


class Mask:
    """With no `kind`, the field is never masked."""

    def __init__(self, field=None, kind=None, steps_before=0):
        self._field, self._kind, self._steps_before = field, kind, steps_before
        self._column = f"F{field}"
        self._plain = set()
        self._may_be_plain = steps_before > 0

    @property
    def is_on(self):
        return self._kind is not None and self._steps_before <= 0

    def setting(self, is_endpoint=False):
        return {self._column if is_endpoint else str(self._field): self._kind} if self.is_on else {}

    def count_a_step(self):
        """Returns whether the mask comes on now."""
        self._steps_before -= 1
        return self._kind is not None and self._steps_before == 0

    def note(self, state):
        self._plain.add(state.get(self._column))

    def on(self, no, value):
        """What the copy must have for a value of BC. A value that is masked already stays as it is."""
        if not self.is_on or no != self._field or not value or value not in self._plain:
            return value
        return "" if self._kind == "blank" else _hash(value)

    def in_row(self, row):
        return row | {self._column: self.on(self._field, row[self._column])} if self._column in row else row

    def check(self, database, is_complete):
        """Values that were copied before the mask may stay until a run has ended."""
        self._may_be_plain &= not (self.is_on and is_complete)
        if self.is_on and not self._may_be_plain:
            for table in sorted(database.tables() - _OF_THE_ADMINISTRATOR):
                if table.startswith("T") or "stag" in table:
                    for row in database.records(f'SELECT * FROM "{table}"'):
                        assert self.in_row(row) == row, f"a masked field has its value from BC\n{table} {row}"


def _hash(value):
    """Worked out here, so that a change to the stored form of a hash is noticed."""

    def digits(message):
        return hmac.new(KEY.encode(), message.encode(), "sha256").hexdigest().upper()

    plain = value.strip().upper()
    return plain and f"#{digits('bcdesk check')[:6]}-{digits(f'value {plain}')[:32]}"
