"""Rewrites a table's columns of dates in ISO 8601, which filters and sorting can compare."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import datetime, time, timedelta
from typing import Any, Literal

from more_itertools import first

from crosslens.ingest.tables import CODE_COLUMN, PLACEHOLDER
from crosslens_errors import InputError

DateOrder = Literal["day-first", "month-first"]
Readings = dict[DateOrder, datetime]  # A cell has its date under each order that fits.

_ORDERS: tuple[DateOrder, ...] = "day-first", "month-first"
_LANGUAGES = ["en", "de", "es", "fr", "it", "pt", "nl", "ru"]
_CLOCK = re.compile(
    r"(?:,? +|T| at )(\d\d?):(\d\d)(:\d\d(?:\.\d+)?)?\s?(?:([ap])\.?m\.?)?"
    r" ?(Z|UTC|[-+]\d\d:?\d\d)?$",
    re.IGNORECASE,
)
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.]|[年년]) ?(\d\d?)(?:[-/.]|[月월]) ?(\d\d?)[.日일]?")
# With a short year, dots or dashes need their zeros. Else 1.2.10 is more likely a version.
_YEAR_LAST = re.compile(
    r"(?=.*\d{4}|.*/|\d\d\D\d\d\D)(\d\d?)(?P<mark>[-/.]) ?(\d\d?)(?P=mark) ?(\d{4}|\d\d)"
)
# Without its format, a spreadsheet's date is a count of days. These are from 1982 to 2064.
_DAY_ZERO, _FIRST_SERIAL, _LAST_SERIAL = datetime(1899, 12, 30), 30_000, 60_000
_DATE_COLUMN = re.compile(
    r"(?<![a-z])(date|datum|fecha|created|updated|modified|released)(?![a-z])|^added", re.IGNORECASE
)
_WORD = r"[^\W\d]{3,}\.?"
_WITH_NAME = re.compile(
    rf"(?:[^\W\d][\w-]+\.?,? )?(?:\d\d?(?:\w\w|\.)?[- /](?:de )?{_WORD},?[- /](?:de )?"
    rf"|{_WORD}[- ]\d\d?(?:\w\w)?,?[- ])(?:\d{{4}}|\d\d)(?: ?г\.)?"
)


def _days(text: str) -> Readings:
    readings: Readings = {}
    if match := _YEAR_FIRST.fullmatch(text):
        with suppress(ValueError):
            readings = dict.fromkeys(_ORDERS, datetime(int(match[1]), int(match[2]), int(match[3])))
    elif match := _YEAR_LAST.fullmatch(text):
        one, mark, other, year = match.groups()
        # Nobody puts the month first with dots.
        for order, form in zip(
            _ORDERS[: 1 if mark == "." else 2], ("%d %m", "%m %d"), strict=False
        ):
            with suppress(ValueError):
                form += " %Y" if len(year) == 4 else " %y"
                readings[order] = datetime.strptime(f"{one} {other} {year}", form)
    elif _WITH_NAME.fullmatch(text):
        import dateparser  # It is slow to import.

        settings: Any = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"], "DATE_ORDER": "DMY"}
        if day := dateparser.parse(text, languages=_LANGUAGES, settings=settings):
            readings = dict.fromkeys(_ORDERS, day)
    return readings


def _readings(cell: str) -> Readings:
    """
    >>> [len(set(_readings(cell).values())) for cell in ("1/7/24", "13/7/24 9:30 pm", "38/40/42")]
    [2, 1, 0]
    """
    if not (clock := _CLOCK.search(cell)):
        return _days(cell)
    hour, minute, second, half, zone = clock.groups("")
    hours = int(hour) % 12 + 12 * (half.lower() == "p") if half else int(hour)
    with suppress(ValueError):
        at = time.fromisoformat(f"{hours:02}:{minute}{second}{zone.upper().replace('UTC', 'Z')}")
        return {o: datetime.combine(day, at) for o, day in _days(cell[: clock.start()]).items()}
    return {}


def _orders_shown(readings: Iterable[Readings]) -> set[DateOrder]:
    return {order for of_cell in readings if len(of_cell) == 1 for order in of_cell}


def _dates_in(name: str, values: Iterable[Any]) -> dict[Any, Readings]:
    """Return the dates of a column, if they are most of its cells."""
    cells = [v for v in values if v is not None and not PLACEHOLDER.fullmatch(str(v))]
    is_serial = (type(c) in (int, float) and _FIRST_SERIAL <= c <= _LAST_SERIAL for c in cells)
    if _DATE_COLUMN.search(name) and all(is_serial):
        days = {cell: _DAY_ZERO + timedelta(seconds=round(86_400 * cell)) for cell in cells}
        return {cell: dict.fromkeys(_ORDERS, day) for cell, day in days.items()}
    short = {c for c in cells if isinstance(c, str) and len(c) < 60 and re.search(r"\d\d", c)}
    dates = {cell: readings for cell in short if (readings := _readings(" ".join(cell.split())))}
    return dates if 2 * sum(cell in dates for cell in cells) > len(cells) else {}


def with_iso_dates(
    rows: dict[int, dict[str, Any]], as_text: Collection[str], order: DateOrder | None
) -> dict[int, dict[str, Any]]:
    """A column's own cells decide where its day stands, or else `order`, or the other columns."""
    names = [n for n in first(rows.values(), {}) if n not in as_text and not CODE_COLUMN.search(n)]
    columns = {name: _dates_in(name, (row[name] for row in rows.values())) for name in names}
    shown = _orders_shown(readings for dates in columns.values() for readings in dates.values())
    order = order or (first(shown) if len(shown) == 1 else None)
    rows = {line: dict(row) for line, row in rows.items()}
    for name, dates in ((name, dates) for name, dates in columns.items() if dates):
        shown = _orders_shown(dates.values())
        of_column = first(shown) if len(shown) == 1 else order
        has_times = any(day.timetz() != time() for cell in dates.values() for day in cell.values())
        for line, row in rows.items():
            if readings := dates.get(cell := row[name]):
                if not of_column and len(set(readings.values())) > 1:
                    either = (f"--dates {o} if it is {day.date()}" for o, day in readings.items())
                    raise InputError(
                        f"line {line}: {cell!r} in the column {name!r} is ambiguous. Give "
                        f"{', or '.join(either)}. To keep the column as text, give --text-column."
                    )
                day = readings.get(of_column or _ORDERS[0]) or first(readings.values())
                row[name] = (day if has_times else day.date()).isoformat()
            elif PLACEHOLDER.fullmatch(str(cell)):
                row[name] = None
    return rows
