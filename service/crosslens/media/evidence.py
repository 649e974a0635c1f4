"""What a file, a sidecar or a name says of a photo, and the verdict from all of them."""

import math
from datetime import UTC, datetime
from typing import Any, Self

from pydantic import BaseModel

from crosslens.media.places import place_at, zone_at

# The best first. Editors rewrite EXIF's modified date, so it stands behind dates of creation.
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
_LONGEST_TEXT, _LONGEST_KEYWORD, _MOST_KEYWORDS = 4000, 200, 200


class Evidence(BaseModel):
    dates: dict[str, datetime] = {}  # By source. One with a zone is to become local time.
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
        keywords: list[Any] | None = None,
    ) -> Self:
        """Leaves out what is empty or impossible. A receiver with no fix writes 0, 0."""
        north, east = position or (0, 0)
        is_a_place = abs(north) <= 90 and abs(east) <= 180 and math.hypot(north, east) > 1e-6
        words = (plain(own, _LONGEST_KEYWORD) for own in (keywords or [])[:_MOST_KEYWORDS])
        return cls(
            dates={source: own for source, own in dates.items() if own},
            position=(round(north, 6), round(east, 6)) if is_a_place else None,
            title=plain(title),
            description=plain(description),
            keywords=list(dict.fromkeys(filter(None, words))),
        )

    def over(self, weaker: "Evidence") -> "Evidence":
        own = {name: mine or getattr(weaker, name) for name, mine in self}
        return Evidence(**own | {"dates": weaker.dates | self.dates})

    def verdict(self) -> dict[str, Any]:
        """The fields of an item."""
        found: dict[str, Any] = {}
        if source := next((own for own in DATE_SOURCES if own in self.dates), None):
            moment = self.dates[source]
            if moment.tzinfo:  # With no position, the best guess is this machine's zone.
                moment = moment.astimezone(UTC).astimezone(
                    self.position and zone_at(*self.position)
                )
            found = {"date": moment.isoformat()[:19], "date_source": source}
        if self.position:
            found["place"] = place_at(*self.position)
        about = self.model_dump(include={"title", "description", "keywords"}, exclude_defaults=True)
        return found | ({"about": about} if about else {})


def plain(text: object, most: int = _LONGEST_TEXT) -> str | None:
    """On one line, and with nothing that a database refuses."""
    if not isinstance(text, str):
        return None
    kept = (own for own in text[:most] if own != "\0" and not "\ud800" <= own <= "\udfff")
    return " ".join("".join(kept).split()) or None
