"""Estimates how long a scan has left."""

from collections import deque

_MIN_SECONDS = 2  # Files end in bursts, so a shorter while says nothing.
_RECENT_FILES = 1000


class Pace:
    """It counts from the end of the first file, which also had to wait for the model to load."""

    def __init__(self) -> None:
        self._ends = deque[float](maxlen=_RECENT_FILES)

    def note_file(self, now: float) -> None:
        self._ends.append(now)

    def seconds_for(self, files: int) -> int | None:
        seconds = self._ends[-1] - self._ends[0]
        if seconds < _MIN_SECONDS and len(self._ends) < _RECENT_FILES:
            return None
        return round(files * seconds / (len(self._ends) - 1))


def time_left(seconds: int) -> str:
    """Put an estimate into words that are no more exact than it is.

    >>> time_left(20), time_left(80), time_left(3000), time_left(17000)
    ('under a minute left', 'about 1 min left', 'about 50 min left', 'about 4 h 40 min left')
    """
    if seconds < 60:
        return "under a minute left"
    hours, minutes = divmod(round(seconds / 60, -1 if seconds > 3600 else 0), 60)
    parts = (f"{count:.0f} {unit}" for count, unit in ((hours, "h"), (minutes, "min")) if count)
    return f"about {' '.join(parts)} left"
