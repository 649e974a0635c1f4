"""The places that a collection's photos were taken in, by the names that users type."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

PLACE_FIELDS = "place.city", "place.region", "place.country"
_AROUND = re.compile(r"^(the|state of|city of) | (city|province|region|prefecture|county)$")
_SHORT_NAMES = {
    **dict.fromkeys(["us", "usa", "america"], "united states"),
    **dict.fromkeys(["uk", "britain", "great britain"], "united kingdom"),
    "holland": "netherlands",
    "uae": "united arab emirates",
    "nyc": "new york",
    "czech republic": "czechia",
    "turkiye": "turkey",
}


@lru_cache(50_000)
def _key(name: str) -> str:
    """
    >>> _key("São Paulo"), _key("the U.S.A"), _key("St. Louis"), _key("New York City")
    ('sao paulo', 'united states', 'saint louis', 'new york')
    """
    letters = unicodedata.normalize("NFKD", name.casefold().replace(".", ""))
    words = re.findall(r"\w+", "".join(own for own in letters if not unicodedata.combining(own)))
    key = _AROUND.sub("", " ".join("saint" if own == "st" else own for own in words))
    return _SHORT_NAMES.get(key, key)


def spelt_like(name: str, known: Iterable[str]) -> list[str]:
    key = _key(name)
    return sorted({own for own in known if _key(own) == key})
