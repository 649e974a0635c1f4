"""Holds the metadata from a file, a sidecar or a name, and merges it into an item's fields."""

import math
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, Self

from pydantic import BaseModel

from crosslens.media.places import place_facts, zone_at

# The most trusted source comes first. Editors rewrite EXIF's modified date, so it comes late.
DATE_SOURCES = (
    "exif_original",
    "exif_digitized",
    "xmp_sidecar",
    "xmp",
    "video",
    "takeout",
    "exif_modified",
    "name",
    "file",
)
_MAX_TEXT_LENGTH, _MAX_KEYWORD_LENGTH, _MAX_KEYWORDS = 4000, 200, 200


class FileMetadata(BaseModel):
    dates: dict[str, datetime] = {}  # The keys are from DATE_SOURCES.
    position: tuple[float, float] | None = None
    title: str | None = None
    description: str | None = None
    keywords: list[str] = []

    @classmethod
    def of(
        cls,
        dates: dict[str, datetime | None],
        position: tuple[float, float] | None = None,
        title: object = None,
        description: object = None,
        keywords: Sequence[object] = (),
    ) -> Self:
        """Keep the values that are valid. A GPS receiver with no fix writes 0, 0."""
        north, east = position or (0, 0)
        is_valid = abs(north) <= 90 and abs(east) <= 180 and math.hypot(north, east) > 1e-6
        words = (_clean_text(word, _MAX_KEYWORD_LENGTH) for word in keywords[:_MAX_KEYWORDS])
        return cls(
            dates={source: date for source, date in dates.items() if date},
            position=(round(north, 6), round(east, 6)) if is_valid else None,
            title=_clean_text(title),
            description=_clean_text(description),
            keywords=list(dict.fromkeys(filter(None, words))),
        )

    def with_fallback(self, fallback: "FileMetadata") -> "FileMetadata":
        """Fill the empty fields from a less trusted source."""
        fields = {name: value or getattr(fallback, name) for name, value in self}
        return FileMetadata(**fields | {"dates": fallback.dates | self.dates})

    def item_fields(self) -> dict[str, Any]:
        """Return the item's `date` in local time, and its `date_source`, `place` and `about`."""
        fields: dict[str, Any] = {}
        if source := next((source for source in DATE_SOURCES if source in self.dates), None):
            date = self.dates[source]
            if date.tzinfo:  # With no position, the best guess is the server's time zone.
                date = date.astimezone(UTC).astimezone(self.position and zone_at(*self.position))
            fields = {"date": date.isoformat()[:19], "date_source": source}
        if self.position:
            fields |= place_facts(*self.position)
        about = self.model_dump(include={"title", "description", "keywords"}, exclude_defaults=True)
        return fields | ({"about": about} if about else {})


def _clean_text(text: object, max_length: int = _MAX_TEXT_LENGTH) -> str | None:
    """Put the text on one line, and drop NULs and surrogates, which databases refuse."""
    if not isinstance(text, str):
        return None
    return " ".join(re.sub(r"[\x00\ud800-\udfff]", "", text[:max_length]).split()) or None
