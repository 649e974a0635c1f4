"""Step 5: the hits as users get them, with what was understood and where it was found."""

from typing import Any

from crosslens.inference.engine import Engine
from crosslens.search.corpora.protocol import Lookup, Shelf
from crosslens.search.explain import describe_regions, explain, interpretation
from crosslens.search.keywords.matches import matches_in
from crosslens.search.plan import Candidate, Comparison, Plan
from crosslens.search.schemas import Hit, Part
from crosslens.search.scoring import relevance
from crosslens.settings import ANSWER_BYTES
from crosslens_errors import TooLargeError
from crosslens_index.catalogue.fields import facts_of
from crosslens_index.catalogue.records import ImageItem, Item, TextItem, View
from crosslens_models.bundle import Bundle
from crosslens_models.encodings import ImageEncoding, TextEncoding
from crosslens_models.matchers.region_match import best_region

_BYTES_AN_ALIGNMENT = 6000


def present(
    plan: Plan, page: list[Candidate], shelf: Shelf, engine: Engine, bundle: Bundle
) -> list[Hit]:
    pks = [hit.item_pk for hit in page]
    budget = ANSWER_BYTES // 2 if plan.explain else ANSWER_BYTES  # Explanations get the rest.
    if (fitting := shelf.count_fitting(pks, budget)) < len(pks):
        raise _too_large(fitting)
    hits, lookup = list[Hit](), shelf.lookup
    companions = lookup.companion_ids(pks) if lookup and plan.target == "images" else {}
    for hit, item in zip(page, shelf.items(pks), strict=True):
        own = Hit(
            id=hit.id,
            score=plan.stretch * hit.score + plan.shift,
            prefilter_score=hit.prefilter_score,
            reranked=hit.reranked,
            relevance=relevance(plan, hit, shelf),
            matches=matches_in(item, hit.phrases, lookup) if hit.phrases and lookup else [],
            companions=companions.get(item.pk, []),
            **_about(item, lookup),
            **_where(plan, hit, item, shelf, engine, bundle),
        )
        if lookup and isinstance(item, ImageItem) and (item.is_video or hit.sha256 != item.sha256):
            _place_in_whole(own, lookup.view(item, hit.sha256))
        budget -= _BYTES_AN_ALIGNMENT * len(
            [*(own.alignments or ()), *(own.region_alignments or ()), *own.matches[::3]]
        )
        if budget < 0:
            raise _too_large(len(hits))
        hits.append(own)
    return hits


def _too_large(fitting: int) -> TooLargeError:
    return TooLargeError(
        f"The answer is too large, with its metadata and explanations. Ask for at most {fitting:,} "
        "hits at once, and for the rest with `offset`."
    )


def understood(plan: Plan) -> list[Part]:
    text = plan.text or ""
    parts = interpretation(plan.query, text) if isinstance(plan.query, TextEncoding) else []
    return parts + plan.circumstances.parts(text)


def _about(item: Item, lookup: Lookup | None) -> dict[str, Any]:
    if isinstance(item, TextItem):
        own = {"metadata": item.metadata, "text": item.text, "image_id": item.image_id}
        its_image = lookup.images([item.image_pk]).values() if lookup and item.image_pk else ()
        return own | next(map(_origin, its_image), {})
    assert isinstance(item, ImageItem)
    return {"metadata": item.metadata, "name": item.name, **_origin(item)}


def _origin(image: ImageItem) -> dict[str, Any]:
    names = "source", "path", "width", "height", "duration"
    return {"date": facts_of(image).get("date"), **{name: image.file.get(name) for name in names}}


def _place_in_whole(hit: Hit, view: View | None) -> None:
    """A tile's boxes become those of the whole picture."""
    hit.at = view.at if view else None
    if view is None or view.box is None:
        return
    hit.tile, (left, top, right, bottom) = list(view.box), view.box
    regions = (region for word in hit.alignments or () for region in word.regions)
    boxed: list[Any] = [hit, *(hit.things or ()), *regions, *(hit.region_alignments or ())]
    for own in boxed:
        if own.box:
            sides = zip(own.box, 2 * [(left, right), (top, bottom)], strict=True)
            own.box = [round(low + side * (high - low), 5) for side, (low, high) in sides]


def _where(
    plan: Plan, hit: Candidate, item: Item, shelf: Shelf, engine: Engine, bundle: Bundle
) -> dict[str, Any]:
    if not (plan.explain or plan.comparison is Comparison.BY_REGION):
        return {}
    match plan.query, shelf.encodings([hit.sha256]).get(hit.sha256):
        case ImageEncoding() as part, ImageEncoding() as image:
            return {"box": describe_regions(bundle, image)[best_region(part, image)[0]]["box"]}
        case (ImageEncoding() as image, TextEncoding() as text) | (
            TextEncoding() as text,
            ImageEncoding() as image,
        ):
            original = item.text if isinstance(item, TextItem) else plan.text or ""
            read = text if plan.interpret else bundle.literal(text)
            return dict(explain(engine, bundle, image, read, original))
    return {}
