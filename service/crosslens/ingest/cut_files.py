"""Looks for signs that a table was cut short inside its last cell.

A cut leaves a file with no final line break, but many programs write whole files without one.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from crosslens.ingest.numbers import read_numeral

_FRACTION = re.compile(r"[.,](\d+)\D*$")


class LastCell(NamedTuple):
    line: int
    column: str
    text: str
    above: Sequence[str]  # These are the column's other cells.

    def sign_of_cut(self, stored: Iterable[Any]) -> str | None:
        """Say why the cell seems cut. `stored` has the values that it would replace."""
        for value in stored:
            if self._is_start_of(value):
                return f"{self.text[-80:]!r} is the start of the stored {str(value)[:80]!r}"
        if self.text[:1].isdigit() or read_numeral(self.text):
            longer = self._with_more_decimals()
            return longer and f"{self.text!r} has fewer decimals than {longer!r} above it"
        if self.text and self.text not in self.above:
            within_a_word = re.compile(rf"{re.escape(self.text)}[^\W\d]")
            if longer := next(filter(within_a_word.match, self.above), None):
                return f"{self.text[-80:]!r} is the start of {longer[:80]!r} above it"
        return None

    def _is_start_of(self, value: Any) -> bool:
        text, whole = self.text, str(value)
        if type(value) in (int, float):  # The digits are the same however it was written.
            text, whole = (re.sub(r"\D", "", number) for number in (text, f"{value:.15g}"))
            if not text and self.text.strip("-$€£ "):  # A word such as "n/a" starts no number.
                return False
        elif isinstance(value, bool):
            text, whole = text.lower(), whole.lower()
        return value is not None and text != whole and whole.startswith(text)

    def _with_more_decimals(self) -> str | None:
        """A whole number is odd where most have decimals, and fewer are where all have as many."""
        numbers = list(filter(read_numeral, self.above))
        decimals, own = list(map(_decimals, numbers)), _decimals(self.text)
        longer = [cell for cell, count in zip(numbers, decimals, strict=True) if count > own]
        is_odd = len(set(decimals)) == 1 or (not own and 2 * len(longer) > len(numbers))
        return longer[0] if longer and is_odd else None


def _decimals(cell: str) -> int:
    """Three digits may well be a group of thousands, so they don't count."""
    count = len(fraction[1]) if (fraction := _FRACTION.search(cell)) else 0
    return 0 if count == 3 else count


def ends_in_open_cell(text: str) -> bool:
    """Whether neither a line break nor a quote closes the last cell."""
    return text.rstrip(" ")[-1:] not in '\r\n"'
