"""Turns a page of candidates into the hits that users get."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

from more_itertools import first

from crosslens.inference.turns import give_way
from crosslens.media.images import THUMBNAIL_SIDE
from crosslens.search.chosen_fields import with_chosen_fields
from crosslens.search.corpus import Candidate, StoredCorpus
from crosslens.search.explain import explain_factors, explain_hit, matching_box
from crosslens.search.joint import QueryLabels
from crosslens.search.labels import Evidence
from crosslens.search.queries import Comparison, EncodedQuery
from crosslens.search.schemas import Explained, Hit, KeywordMatch
from crosslens.settings import ANSWER_BYTES
from crosslens_errors import TooLargeError
from crosslens_index.catalogue import Reader, companions, views
from crosslens_index.catalogue.answer_sizes import count_fitting
from crosslens_index.catalogue.fields import facts_of
from crosslens_index.catalogue.keywords.item_texts import PEOPLE
from crosslens_index.catalogue.records import ITEM_TYPES, ImageItem, Item, TextItem, View
from crosslens_models.encodings import ImageEncoding

Result = TypeVar("Result", bound=Explained)

_BYTES_PER_ALIGNMENT, _HITS_THAT_ALWAYS_FIT = 6000, 20
_CONTEXT_LENGTH = 60
_EXPLAINED = Comparison.CROSS_MODAL, Comparison.JOINT


def present(
    page: list[Candidate],
    corpus: StoredCorpus,
    query: EncodedQuery | None,
    labels: QueryLabels | None,
    text: str,
    explain: bool,
    fields: Sequence[str] | None,
) -> list[Hit]:
    """Return the hits. `text` is the query as it was typed, and browsing has no `query`."""
    reader, kind, pks = corpus.reader, corpus.kind, [hit.item_pk for hit in page]
    explain = explain and query is not None and query.comparison in _EXPLAINED
    with_captions = kind == "images" and "captions" in (fields or ())
    if len(pks) > _HITS_THAT_ALWAYS_FIT:
        fitting = count_fitting(reader, kind, pks, _budget(explain), with_captions)
        if fitting < len(pks):
            raise _too_large(fitting)
    items = reader.by_pk(ITEM_TYPES[kind], pks)
    companion_ids = companions.ids_by_main(reader, pks) if kind == "images" else {}
    evidence = labels.read(pks) if labels else {}
    captions = reader.captions(pks) if with_captions else {}

    def as_hit(candidate: Candidate) -> Hit:
        item, score = items[candidate.item_pk], candidate.score
        image = _image_of(reader, item)
        hit = Hit(
            id=candidate.id,
            score=query.score_scale * score + query.score_shift if query else score,
            prefilter_score=candidate.prefilter_score,
            reranker_score=candidate.reranker_score,
            reranked=candidate.reranked,
            relevance=candidate.relevance,
            matches=list(_keyword_matches(evidence.get(item.pk))),
            companions=companion_ids.get(item.pk, []),
            **_item_fields(item, image),
            **(
                _region_fields(query, candidate, item, corpus, labels, text, explain)
                if query
                else {}
            ),
        )
        if isinstance(item, ImageItem) and (item.is_video or candidate.sha256 != item.sha256):
            item_views = views.of_item(reader, item).values()
            if view := next((view for view in item_views if view.sha256 == candidate.sha256), None):
                _place_in_whole(hit, view)
        _put_on_faces(hit)
        if image and image.file:  # Precomputed features have no picture.
            hit.thumbnail = _thumbnail(image, None if candidate.sha256 == image.sha256 else hit.at)
        if fields is None:
            return hit
        texts = [caption.text for caption in captions[item.pk]] if with_captions else None
        return with_chosen_fields(hit, fields, image, texts)

    return within_budget(map(as_hit, page), explain)


def within_budget(results: Iterable[Result], explain: bool) -> list[Result]:
    """Collect the results, and refuse them once their explanations take too much memory."""
    kept, budget = list[Result](), _budget(explain)
    for result in results:
        give_way()
        matches = result.matches[::3] if isinstance(result, Hit) else []  # These are smaller.
        parts = result.alignments, result.region_alignments, matches
        budget -= _BYTES_PER_ALIGNMENT * sum(len(part or ()) for part in parts)
        if budget < 0:
            raise _too_large(len(kept))
        kept.append(result)
    return kept


def _budget(explain: bool) -> int:
    """Items and their explanations each get half of an answer's memory."""
    return ANSWER_BYTES // 2 if explain else ANSWER_BYTES


def _too_large(fitting: int) -> TooLargeError:
    return TooLargeError(
        f"The answer is too large, with its metadata and explanations. Ask for at most {fitting:,} "
        "hits at once, and for the rest with `cursor`."
    )


def _image_of(reader: Reader, item: Item) -> ImageItem | None:
    """Return the item itself, or the image that it is a caption of."""
    if isinstance(item, TextItem):
        return reader.get(ImageItem, pk=item.image_pk) if item.image_pk else None
    assert isinstance(item, ImageItem)
    return item


def _put_on_faces(hit: Hit) -> None:
    """Give each thing that is a named person the box of that face."""
    for thing in hit.things or ():
        named = {word.casefold() for word in thing.text.split()}
        for match in reversed(hit.matches):
            if match.field == PEOPLE and match.box and set(match.text.casefold().split()) <= named:
                thing.box = match.box


def _thumbnail(image: ImageItem, at: float | None) -> str:
    """Return its path. A video's thumbnail may show another scene than the one that was found."""
    picture = "thumbnail" if at is None else f"preview?at={at}&size={THUMBNAIL_SIDE}"
    return f"/v1/images/{image.id}/{picture}"


def _item_fields(item: Item, image: ImageItem | None) -> dict[str, Any]:
    fields = {"metadata": item.metadata, **(_file_fields(image) if image else {})}
    if isinstance(item, TextItem):
        return fields | {"text": item.text, "image_id": item.image_id}
    return fields | {"name": image and image.name}


def _file_fields(image: ImageItem) -> dict[str, Any]:
    names = "source", "path", "width", "height", "duration"
    return {"date": facts_of(image).get("date"), **{name: image.file.get(name) for name in names}}


def _keyword_matches(evidence: Evidence | None) -> Iterator[KeywordMatch]:
    for mention in evidence.mentions if evidence else ():
        source, (start, end) = mention.text.source, mention.span
        context = source.text[max(0, start - _CONTEXT_LENGTH) : end + _CONTEXT_LENGTH]
        yield KeywordMatch(
            field=source.field,
            text=source.text[start:end][: 4 * _CONTEXT_LENGTH],
            span=[start, end],
            context=context[: 6 * _CONTEXT_LENGTH],
            box=source.box,
            text_id=source.caption_id,
        )


def _region_fields(
    query: EncodedQuery,
    hit: Candidate,
    item: Item,
    corpus: StoredCorpus,
    labels: QueryLabels | None,
    text: str,
    explain: bool,
) -> dict[str, Any]:
    """Return the best region of a search by box, and the explanation if one is asked for."""
    if not (explain or query.part):
        return {}
    if (encoding := first(corpus.encodings([hit.sha256]).items, None)) is None:
        return {}
    fields = {"box": matching_box(query, encoding)} if isinstance(encoding, ImageEncoding) else {}
    if not explain:
        return fields
    typed = item.text if isinstance(item, TextItem) else text
    labelled = [
        of_factor.read([item.pk]).get(item.pk, of_factor.no_evidence).things if of_factor else ()
        for of_factor in (labels.of_factors if labels else ())
    ]
    if query.factors:
        return fields | dict(explain_factors(query, hit, encoding, typed, corpus.engine, labelled))
    return dict(explain_hit(query, encoding, typed, hit.chances, corpus.engine, *labelled))


def _place_in_whole(hit: Hit, view: View) -> None:
    """Give the hit its frame's time, or turn its tile's boxes into those of the whole picture."""
    hit.at = view.at
    if view.box is None:
        return
    hit.tile, (left, top, right, bottom) = list(view.box), view.box
    regions = (region for word in hit.alignments or () for region in word.regions)
    boxed: list[Any] = [hit, *(hit.things or ()), *regions, *(hit.region_alignments or ())]
    for part in boxed:
        if part.box:
            sides = zip(part.box, 2 * [(left, right), (top, bottom)], strict=True)
            part.box = [round(low + side * (high - low), 5) for side, (low, high) in sides]
