"""Parses dates as cameras, editors, phones and messengers write them."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from dateutil import parser

_YEAR_OF_FIRST_PHOTO = 1826
_UNSET_CLOCKS = datetime(1904, 1, 1), datetime(1970, 1, 1)
_MAX_ZONE, _ZONE_STEP, _ROUNDING = 14 * 3600, 15 * 60, 2  # These are seconds.
_TWO_YEARS = re.compile(r"(\d{4}) ?[/-] ?(?:1[3-9]|[2-9]\d|00|\d{4})")
_YEAR_FIRST = re.compile(r"(\d{4}) ?[:./-] ?(\d\d?) ?[:./-] ?(\d\d?)(?!\d)[ :T_-]*(.*)", re.DOTALL)
_CLOCK = re.compile(r"(\d\d?)[:.-] ?(\d\d?)(?:[:.-] ?(\d\d?))?(?:[.,]\d+)?\s*([ap]m)?", re.I)

_DAY = r"(?P<year>19[7-9]\d|20\d\d)(?P<gap>[-_. ]?)(?P<month>\d\d)(?P=gap)(?P<day>\d\d)"
_TELEGRAM_DAY = r"@(?P<day>\d\d)-(?P<month>\d\d)-(?P<year>20\d\d)"
_TIME = (
    r"(?:(?:[-_T ]?| [^\W\d]{1,3}(?: [^\W\d]{1,3})? )(?P<hour>\d\d|\d(?=\.))[-_.:h]?"
    r"(?P<minute>[0-5]\d)[-_.:m]?(?P<second>[0-5]\d)(?:\d{3})?(?:\s?(?P<am_pm>[AP]M))?)?(?!\d)"
)
_NAME_PATTERNS = [re.compile(rf"(?<!\d){_DAY}{_TIME}"), re.compile(_TELEGRAM_DAY + _TIME)]
_UNIX_MILLISECONDS = re.compile(r"(?:FB_IMG_|mmexport|wx_camera_|IMG_|VID_|^)(1[3-9]\d{11})(?!\d)")
_HEX_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=\d*[a-f])[0-9a-f]{20,}", re.I)


def _if_plausible(date: datetime) -> datetime | None:
    naive = date.replace(tzinfo=None)
    is_in_range = date.year >= _YEAR_OF_FIRST_PHOTO and naive <= datetime.now() + timedelta(days=2)
    return date if is_in_range and naive not in _UNSET_CLOCKS else None


def _with_time(day: datetime, hour: str, minute: str, second: str, am_pm: str | None) -> datetime:
    """Add the time to the day, unless it is invalid. Some phones write 00:05 as 24:05."""
    hours = int(hour or 0)
    if am_pm:
        hours = hours % 12 + (12 if am_pm.lower() == "pm" else 0)
    elif hours == 24:
        hours = 0
    with suppress(ValueError):
        return day.replace(hour=hours, minute=int(minute or 0), second=min(59, int(second or 0)))
    return day


def parse_date(text: object) -> datetime | None:
    """Return the wall-clock time in a tag. It has a time zone only if it is marked as UTC.

    >>> str(parse_date("2015:06:14 24:05:00")), parse_date("0000:00:00"), parse_date("01/02/2015")
    ('2015-06-14 00:05:00', None, None)
    """
    text = text.decode("latin-1") if isinstance(text, bytes) else text
    if not isinstance(text, str) or not (text := text[:64].replace("\0", " ").strip()):
        return None
    with suppress(ValueError, OverflowError):
        if match := _YEAR_FIRST.match(text):
            date = datetime(int(match[1]), int(match[2]), int(match[3]))
            date = _with_time(date, *clock.groups()) if (clock := _CLOCK.match(match[4])) else date
        elif match := _TWO_YEARS.fullmatch(text):  # "2012-13" is a winter, and no day in March.
            date = datetime(int(match[1]), 1, 1)
        else:  # The unpacking fails if the day can't be told from the month.
            (date,) = {
                parser.parse(text, default=datetime(1, 1, 1), ignoretz=True, dayfirst=day_first)
                for day_first in (False, not text[:4].isdigit())
            }
        return _if_plausible(date.replace(tzinfo=UTC if text.endswith(("Z", "UTC")) else None))
    return None


def is_same_moment(date: datetime, other: datetime) -> bool:
    """A time in UTC may be a local time in any zone, and a date at midnight may have no time."""
    apart = abs(date.replace(tzinfo=None) - other.replace(tzinfo=None)).total_seconds()
    if (date.tzinfo is None) != (other.tzinfo is None) and apart <= _MAX_ZONE + _ROUNDING:
        apart = abs(math.remainder(apart, _ZONE_STEP))
    return apart <= _ROUNDING or date == datetime(other.year, other.month, other.day)


def date_from_timestamp(seconds: object) -> datetime | None:
    with suppress(ValueError, OverflowError, OSError):
        return _if_plausible(datetime.fromtimestamp(float(str(seconds)), UTC))
    return None


def date_from_name(name: str) -> datetime | None:
    """Return the date in a file's name.

    >>> str(date_from_name("Shot 2015-06-14 at 9.30.00 PM.png")), date_from_name("2015061412.jpg")
    ('2015-06-14 21:30:00', None)
    """
    name = _HEX_ID.sub("x", name)
    for match in (match for pattern in _NAME_PATTERNS for match in pattern.finditer(name)):
        with suppress(ValueError):
            day = datetime(int(match["year"]), int(match["month"]), int(match["day"]))
            date = _with_time(day, *match.group("hour", "minute", "second", "am_pm"))
            is_utc = name.startswith("PXL_")  # Google's phones name their photos in UTC.
            return _if_plausible(date.replace(tzinfo=UTC if is_utc else None))
    timestamp = _UNIX_MILLISECONDS.search(name)
    return date_from_timestamp(timestamp[1][:-3]) if timestamp else None
