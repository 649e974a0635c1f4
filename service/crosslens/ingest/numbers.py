"""Reads a number as spreadsheets write it, with a decimal point and with a decimal comma.

`locale` and Babel read one convention that is known beforehand. Here the cells must show which.
"""

from typing import Literal, NamedTuple

import regex

DecimalMark = Literal["point", "comma"]

_CURRENCY = r"\p{Sc}|(?:US|[ACR])\$|EUR|USD|GBP|CHF|CAD|AUD|JPY|SEK|NOK|DKK|PLN|kr\.?|zł|Kč"
# A program that guards against formulas writes an apostrophe before a minus.
_AMOUNT = regex.compile(
    rf"(?P<minus>'?[-\u2212])?(?:(?P<currency>{_CURRENCY})\s?(?P<minus>-)?)?"
    rf"(?P<digits>[0-9.][0-9.,'’\s\u2013eE+-]{{0,50}}?)(?:\s?(?P<currency>{_CURRENCY}))?"
)


def _pattern(mark: str, separator: str, more_forms: str = "") -> regex.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<group>[{separator}'’\s])\d{{3}}(?:(?P=group)\d{{3}}){{0,3}}"
    return regex.compile(
        rf"(?P<whole>0|[1-9]\d{{0,14}}|{grouped}{more_forms})"
        rf"(?:[{mark}](?:(?P<fraction>\d+)|[-\u2013]{{1,2}}))?(?P<exponent>[eE][-+]\d\d)?"
    )


_PATTERNS: dict[DecimalMark, regex.Pattern[str]] = {
    # India groups digits as in 1,29,999, and English may leave out the zero of 0.5.
    "point": _pattern(".", ",", r"|[1-9]\d?(?:,\d\d){1,4},\d{3}|(?=\.\d)"),
    "comma": _pattern(",", "."),
}
# Accounts write a negative amount as (5.00) or 5.00-. With no decimals, (5) may be anything.
_DEBIT = regex.compile(r"(?|\((.*[.,]\d\d\D{0,4})\)|(.*[.,]\d\d)-)")
_FROM_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_IP_ADDRESS = regex.compile(r"\d+(\.\d+){3}")


class Numeral(NamedTuple):
    readings: dict[DecimalMark, int | float]  # It has the value under each mark that fits.
    currency: str | None


def read_numeral(cell: str) -> Numeral | None:
    """
    >>> [read_numeral(cell).readings for cell in ("1.299", "-1.299,50 €", "0.125")]
    [{'point': 1.299, 'comma': 1299}, {'comma': -1299.5}, {'point': 0.125}]
    """
    cell = cell.translate(_FROM_FULL_WIDTH)
    if debit := _DEBIT.fullmatch(cell):
        cell = f"-{debit[1]}"
    if not (amount := _AMOUNT.fullmatch(cell)) or _IP_ADDRESS.fullmatch(cell):
        return None
    readings = {}
    for mark, pattern in _PATTERNS.items():
        if parts := pattern.fullmatch(amount["digits"]):
            whole = ("-" if amount["minus"] else "") + regex.sub(r"\D", "", parts["whole"])
            fraction, exponent = parts["fraction"] or "", parts["exponent"] or ""
            is_float = fraction or exponent
            readings[mark] = float(f"{whole}.{fraction}{exponent}") if is_float else int(whole)
    return Numeral(readings, amount["currency"]) if readings else None
