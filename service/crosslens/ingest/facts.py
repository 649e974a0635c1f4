"""Gives an image its date, place and words, from its file, its sidecars and its name."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import reduce

from pydantic import ValidationError

from crosslens.media.dates import in_name
from crosslens.media.evidence import Evidence
from crosslens_index.catalogue.records import ImageItem


def with_facts(
    image: ImageItem, inside: Evidence | None = None, sidecars: Sequence[Evidence] = ()
) -> ImageItem:
    """What is `inside` its file is kept, so that a new name or sidecar needs no decoding."""
    if inside is None:
        try:
            inside = Evidence.model_validate((image.facts or {}).get("inside"))
        except ValidationError:
            return replace(image, facts=None)  # Its file is read in the background.
    modified = datetime.fromisoformat(image.file["modified"]).replace(tzinfo=UTC)
    outside = Evidence.of({"name": in_name(image.file["name"]), "file": modified})
    whole = reduce(Evidence.over, [*sidecars, inside, outside])
    kept = inside.model_dump(mode="json", exclude_defaults=True)
    return replace(image, facts=whole.verdict() | {"inside": kept})
