"""Dates as cameras, editors, phones and messengers spell them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from dateutil import parser

_FIRST_YEAR = 1826  # Of photography.
_UNSET = datetime(1904, 1, 1), datetime(1970, 1, 1)
_YEAR_FIRST = re.compile(r"(\d{4}) ?[:./-] ?(\d\d?) ?[:./-] ?(\d\d?)(?!\d)[ :T_-]*(.*)", re.DOTALL)
_CLOCK = re.compile(r"(\d\d?)[:.-] ?(\d\d?)(?:[:.-] ?(\d\d?))?(?:[.,]\d+)?\s*([ap]m)?", re.I)
_IN_UTC = re.compile(r"(Z|UTC)$")

_DAY = r"(?P<year>19[7-9]\d|20\d\d)(?P<gap>[-_. ]?)(?P<month>\d\d)(?P=gap)(?P<day>\d\d)"
_DAY_FIRST = r"@(?P<day>\d\d)-(?P<month>\d\d)-(?P<year>20\d\d)"  # Telegram's exports.
_TIME = (
    r"(?:(?:[-_T ]?| [^\W\d]{1,3}(?: [^\W\d]{1,3})? )(?P<hour>\d\d|\d(?=\.))[-_.:h]?"
    r"(?P<minute>[0-5]\d)[-_.:m]?(?P<second>[0-5]\d)(?:\d{3})?(?:\s?(?P<half>[AP]M))?)?(?!\d)"
)
_IN_A_NAME = [re.compile(rf"(?<!\d){_DAY}{_TIME}"), re.compile(_DAY_FIRST + _TIME)]
_UNIX_MILLISECONDS = re.compile(r"(?:FB_IMG_|mmexport|wx_camera_|IMG_|VID_|^)(1[3-9]\d{11})(?!\d)")
_RANDOM = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=\d*[a-f])[0-9a-f]{20,}", re.I)


def _possible(moment: datetime) -> datetime | None:
    plain = moment.replace(tzinfo=None)
    is_past = plain <= datetime.now() + timedelta(days=2)
    return moment if moment.year >= _FIRST_YEAR and is_past and plain not in _UNSET else None


def _on(day: datetime, hour: str | None, minute: str, second: str, half: str | None) -> datetime:
    """Some phones write the hour after midnight as 24. A time that can't be leaves the day."""
    hours = int(hour or 0)
    hours = hours % 12 + 12 * (half.lower() == "pm") if half else 0 if hours == 24 else hours
    with suppress(ValueError):
        return day.replace(hour=hours, minute=int(minute or 0), second=min(59, int(second or 0)))
    return day


def written(text: object) -> datetime | None:
    """The time on the clock. It has a zone only if it is marked as UTC.

    >>> str(written("2015:06:14 24:05:00")), written("0000:00:00 00:00:00"), written("01/02/2015")
    ('2015-06-14 00:05:00', None, None)
    """
    text = text.decode("latin-1") if isinstance(text, bytes) else text
    if not isinstance(text, str) or not (text := text[:64].replace("\0", " ").strip()):
        return None
    with suppress(ValueError, OverflowError):
        if found := _YEAR_FIRST.match(text):
            moment = datetime(int(found[1]), int(found[2]), int(found[3]))
            moment = _on(moment, *clock.groups()) if (clock := _CLOCK.match(found[4])) else moment
        else:
            both = {
                parser.parse(text, default=datetime(1, 1, 1), ignoretz=True, dayfirst=first)
                for first in (False, not text[:4].isdigit())
            }
            (moment,) = both  # It fails if the day can't be told from the month.
        return _possible(moment.replace(tzinfo=UTC if _IN_UTC.search(text) else None))
    return None


def from_seconds(seconds: object) -> datetime | None:
    with suppress(ValueError, OverflowError, OSError):
        return _possible(datetime.fromtimestamp(float(str(seconds)), UTC))
    return None


def in_name(name: str) -> datetime | None:
    """
    >>> str(in_name("Screenshot 2015-06-14 at 9.30.00 PM.png")), in_name("2015061412_4f.jpg")
    ('2015-06-14 21:30:00', None)
    """
    name = _RANDOM.sub("x", name)
    for found in (own for pattern in _IN_A_NAME for own in pattern.finditer(name)):
        with suppress(ValueError):
            day = datetime(*map(int, found.group("year", "month", "day")))  # type: ignore[arg-type]
            moment = _on(day, *found.group("hour", "minute", "second", "half"))
            is_utc = name.startswith("PXL_")  # Google's phones name their photos so.
            return _possible(moment.replace(tzinfo=UTC if is_utc else None))
    stamp = _UNIX_MILLISECONDS.search(name)
    return from_seconds(stamp[1][:-3]) if stamp else None
