"""Finds the date filter in a query.

The patterns decide only whether some words are such a date, and `dateparser` says which date.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from dateutil.relativedelta import relativedelta

from crosslens_models.text import Span

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:tember|t)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
# These are the northern meteorological seasons' first months. A winter has its December's year.
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_SEASON, _YEAR, _DAY = f"(?:{'|'.join(_SEASONS)})", r"(?:19|20)\d\d", r"\d\d?(?:st|nd|rd|th)?"
_UNIT = "(?:day|week|month|year)"
_COUNT = r"(?:\d{1,3}|a|one|two|three|four|five|six|seven|eight|nine|ten)"
_ALWAYS_A_DATE = (
    rf"(?:{_YEAR}-[01]\d(?:-\d\d)?|(?:the )?{_DAY} (?:of )?{_MONTH},? {_YEAR}"
    rf"|{_MONTH} {_DAY},? {_YEAR}|(?:the )?(?:{_MONTH}|{_SEASON})(?: of)? {_YEAR}"
    rf"|(?:last|this) (?:{_SEASON}|{_MONTH}|weekend|week|month|year)|yesterday"
    rf"|{_COUNT} {_UNIT}s? ago|the (?:last|past) {_COUNT} {_UNIT}s)"
)
_DATE = rf"(?:{_ALWAYS_A_DATE}|{_YEAR}|the (?:19|20)?\d0s|today)"
# A date before a noun describes that noun: "a man in 1920s clothes", "in march formation".
_ENDS = (
    r"(?=$|[.,;:!?)](?:\s|$)|\s+(?:$|(?:at|in|on|with|without|of|and|but|by|near|from|that|when"
    r"|where|no|not|an?|the|photos?|pictures?)\b))"
)
_PERIOD = re.compile(
    r"(?<![^\s(])(?:(?:taken|shot|photographed) )?(?:"
    rf"(?:between|from) (?P<start>{_DATE}) (?:and|to|until) (?P<end>{_DATE})"
    rf"|(?P<side>before|after|since|until|in|on|from|during) (?P<sided>{_DATE})"
    rf"|(?P<bare>{_ALWAYS_A_DATE}|^today$)|(?:in|during) (?P<month>{_MONTH})"
    rf"){_ENDS}".replace(" ", r"\s+"),
    re.IGNORECASE,
)
_NOT_ABOUT_THE_PHOTO = re.compile(
    r"\b(?:the|my|his|her|our|their|built|made|born|died|founded|painted|released|published|dating"
    r"|designed|opened|written|says?|saying|reads?|reading)\s+$",
    re.IGNORECASE,
)
QUOTED = re.compile(r'["“„«][^"“”»]*["”“»]')
_NO_SUBJECT = re.compile(
    r"(?:\W|\b(?:show|me|all|the|my|our|photos?|pictures?|pics|images?|everything|of|from)\b)*",
    re.IGNORECASE,
)
Days = tuple[date, date]  # The first and the last day.


@dataclass(frozen=True)
class Period:
    span: Span
    first: date | None = None
    last: date | None = None
    month: int | None = None  # This month of any year.


def blank_spans(text: str, spans: Sequence[Span]) -> str | None:
    """Blank out the spans, so that no word moves. Return None if the rest asks for nothing."""
    for start, end in spans:
        text = text[:start] + " " * (end - start) + text[end:]
    return None if _NO_SUBJECT.fullmatch(text) else text


def mask_quotes(text: str) -> str:
    return QUOTED.sub(lambda quote: "_" * len(quote[0]), text)


def find_period(text: str, today: date) -> Period | None:
    """
    >>> period = find_period("snow in April 2012", date(2026, 1, 1))
    >>> period.span, str(period.first), str(period.last)
    ((5, 18), '2012-04-01', '2012-04-30')
    """
    # The model reads no further than this, and the patterns would take long on runs of spaces.
    if len(text) > 1000:
        return None
    for match in _PERIOD.finditer(mask_quotes(text)):
        if not _NOT_ABOUT_THE_PHOTO.search(text, 0, match.start()):
            try:
                return _period(match, today)
            except (ValueError, OverflowError):  # Such as the 31st of April.
                continue
    return None


def _period(match: re.Match[str], today: date) -> Period:
    span = match.span()
    if match["month"]:
        return Period(span, month=_parse_date(f"{match['month']} 2000", today)[0].month)
    if match["start"]:
        days = [*_days(match["start"], today), *_days(match["end"], today)]
        return Period(span, min(days), max(days))
    first, last = _days(match["sided"] or match["bare"], today)
    sides = {
        "before": (None, first - timedelta(1)),
        "after": (last + timedelta(1), None),
        "since": (first, None),
        "until": (None, last),
    }
    return Period(span, *sides.get((match["side"] or "").lower(), (first, last)))


def _parse_date(words: str, today: date) -> tuple[date, str]:
    """Return the day that the words name, and their unit, such as "month"."""
    from dateparser.date import DateDataParser  # Slow to import.

    settings = {"RELATIVE_BASE": datetime.combine(today, time()), "PREFER_DAY_OF_MONTH": "first"}
    if re.match(r"\d{4}-", words):
        settings["DATE_ORDER"] = "YMD"
    parsed = DateDataParser(["en"], settings=settings).get_date_data(words)
    if parsed.date_obj is None:
        raise ValueError(words)
    return parsed.date_obj.date(), str(parsed.period)


def _months(year: int, month: int, count: int) -> Days:
    return (first := date(year, month, 1)), first + relativedelta(months=count, days=-1)


def _days(typed: str, today: date) -> Days:
    words = typed.lower().removeprefix("the").split()
    head, name = words[0], words[-1]
    if decade := re.fullmatch(r"(\d+)s", head):
        year = int(decade[1])
        return _months(year if year > 99 else today.year - (today.year - year) % 100, 1, 120)
    if head in _SEASONS:
        return _months(int(name), _SEASONS[head], 3)
    if head in ("last", "past") and len(words) == 3:
        return _parse_date(f"{words[1]} {name} ago", today)[0], today
    if name == "weekend":
        saturday = today + timedelta(5 - today.weekday() - 7 * (head == "last"))
        return saturday, saturday + timedelta(1)
    if head in ("last", "this") and not re.fullmatch(_UNIT, name):
        month = _SEASONS.get(name) or _parse_date(f"{name} 2000", today)[0].month
        length = 3 if name in _SEASONS else 1
        recent = (_months(today.year - back, month, length) for back in range(3))
        # "Last summer" is over, and "this summer" has begun.
        return next((a, b) for a, b in recent if (b < today if head == "last" else a <= today))
    day, unit = _parse_date(" ".join(words), today)
    if unit == "week":
        return (monday := day - timedelta(day.weekday())), monday + timedelta(6)
    if unit == "month":
        return _months(day.year, day.month, 1)
    return _months(day.year, 1, 12) if unit == "year" else (day, day)
