"""What the items' labels say about a query: which items to retrieve, and how strongly each fits.

A label is an id, a tag or another value, a title, a caption, a path, or the text in a picture.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cache, cached_property, partial, reduce
from itertools import chain
from typing import NamedTuple

from more_itertools import chunked, unique_everseen

from crosslens.inference.turns import give_way
from crosslens.search.corpus import Selection
from crosslens.search.keywords import (
    FILLERS,
    Keywords,
    ThingWords,
    is_code,
    translated_words,
    with_variants,
)
from crosslens.search.mentions import (
    CODE,
    PASSING,
    WORD,
    Mention,
    MentionFinder,
    Text,
    split_texts,
    strongest,
)
from crosslens.search.variants import find_variants
from crosslens_index.catalogue import Reader, ocr_text
from crosslens_index.catalogue.filters import both
from crosslens_index.catalogue.keywords import lookup
from crosslens_index.catalogue.keywords.item_texts import PEOPLE, texts_of
from crosslens_index.catalogue.keywords.keyword_fields import Only, searched_fields
from crosslens_index.catalogue.keywords.words import Phrase, Term, occurrences, whole_value
from crosslens_index.catalogue.records import ITEM_TYPES
from crosslens_index.catalogue.schema import Kind
from crosslens_models.bundle import Bundle

_PART_OF_QUERY = 0.5  # An item that has a query's rare words, or its quotes, is only just a match.
_MAX_LISTED, _MIN_FEW, _FEW = 500, 3, 1 / 50
_SAMPLED_PATHS, _MOST_PATHS = 60, 3 / 4
_MAX_MENTIONS, _READ_AT_ONCE = 10, 500


class ThingLabel(NamedTuple):
    """How strongly an item is labelled with a thing, with its noun, and with its modifiers."""

    phrase: float = 0
    noun: float = 0
    modifiers: float = 0


class Evidence(NamedTuple):
    """What one item's labels say."""

    things: Sequence[ThingLabel]
    whole: float = 0  # This speaks for the whole query, however it was parsed.
    is_id: bool = False
    has_quotes: bool = False
    unusual_share: float = 0  # The item has this share of the query's unusual terms.
    mentions: Sequence[Mention] = ()
    faces: Sequence[Sequence[Sequence[float]]] = ()  # Each thing has the boxes that bear its name.


class Labels:
    """One query's words in one reader's catalogue. No filter is applied."""

    def __init__(
        self,
        keywords: Keywords,
        bundle: Bundle,
        reader: Reader,
        kind: Kind,
        size: int,
        only: Only = None,
    ) -> None:
        existing = partial(lookup.existing_words, reader, kind, only=only)
        variants = find_variants(keywords.words, bundle, existing)
        keywords = with_variants(keywords, variants.of_word)
        self._keywords, self._reader, self._kind = keywords, reader, kind
        self._only, self._fields = only, searched_fields(reader, kind, only)
        translated = translated_words(keywords)
        self._find = MentionFinder(
            keywords.text,
            variants.corrections,
            bundle.is_fixed_phrase,
            lambda word: word in translated or bundle.is_common_word(word),
            cache(self._is_in_most_paths),
        )
        self._evidence: dict[int, Evidence] = {}
        self._listed: dict[Sequence[Term], frozenset[int] | None] = {}
        named = self._fields.has("id") and reader.get(ITEM_TYPES[kind], id=keywords.text.strip())
        self._by_id = {named.pk} if named else set()
        self.no_evidence = Evidence([ThingLabel()] * len(keywords.things))
        # For each thing, this says whether any item has its noun or all its modifiers.
        self.has_thing = [
            self._exists([words.noun]) or self._exists(words.modifiers) for words in keywords.things
        ]
        self.requires_quotes = bool(keywords.quoted) and all(
            self._exists([phrase]) for phrase in keywords.quoted
        )

        def is_rare(terms: Sequence[Term]) -> bool:
            items = None if keywords.has_conditions else self._listing(terms)
            return 0 < len(items or ()) <= max(_MIN_FEW, _FEW * size)

        self._is_telling = is_rare(keywords.telling)
        self._is_rare_and_unread = keywords.is_unread and is_rare([keywords.whole])
        self.selections = list(self._selections())
        self.has_any = bool(self.selections) or any(self.has_thing)

    @cached_property
    def is_tag(self) -> list[bool]:
        """For each thing, whether some item has its noun as a whole value."""
        return [
            has_label
            and self._exists([list(map(whole_value, words.noun))])
            and not any(map(self._is_in_most_paths, words.noun))
            for words, has_label in zip(self._keywords.things, self.has_thing, strict=True)
        ]

    def read(self, pks: Iterable[int]) -> dict[int, Evidence]:
        """Return the evidence of those of the items that have any."""
        if not self.has_any:
            return {}
        pks = list(pks)
        unread = [pk for pk in dict.fromkeys(pks) if pk not in self._evidence]
        for batch in chunked(unread, _READ_AT_ONCE):
            self._evidence |= dict.fromkeys(batch, self.no_evidence) | self._read(batch)
        evidence = {pk: self._evidence.get(pk, self.no_evidence) for pk in pks}
        return {pk: found for pk, found in evidence.items() if found != self.no_evidence}

    def _selections(self) -> Iterator[Selection]:
        """Yield sets of items to retrieve candidates from, so that no label crowds out another."""
        keywords, reader, kind = self._keywords, self._reader, self._kind
        if self._by_id:
            yield Selection(None, frozenset(self._by_id))
        if self.requires_quotes:
            quoted = (
                lookup.having(reader, kind, [phrase], self._only) for phrase in keywords.quoted
            )
            yield Selection(reduce(both, quoted), None)
        labelled = zip(keywords.things, self.has_thing, strict=True)
        wanted = [words for words, exists in labelled if exists and words.thing.wanted]
        nouns = [words.noun for words in wanted if self._exists([words.noun])]
        searches = map(_as_key, self._searches(wanted, nouns))
        for terms in unique_everseen(searches, lambda terms: self._listing(terms) or terms):
            if (pks := self._listing(terms)) is None:
                yield Selection(lookup.having(reader, kind, terms, self._only), None)
            elif pks:
                yield Selection(None, pks)
        if in_paths := list(filter(self._is_in_most_paths, chain(*nouns))):
            cases = str.lower, str.title, str.capitalize, str.upper
            spellings = {case(" ".join(phrase)) for phrase in in_paths for case in cases}
            yield Selection(lookup.tagged(reader, kind, spellings, self._only), None)

    def _searches(
        self, wanted: Sequence[ThingWords], nouns: Sequence[Term]
    ) -> Iterator[Sequence[Term]]:
        keywords = self._keywords
        values = [noun for noun in chain(*nouns) if noun not in keywords.whole]
        # The query as it was typed has a search of its own, so its other forms can't crowd it out.
        for wholes in keywords.whole[:1], keywords.whole[1:], values:
            yield [list(map(whole_value, wholes))]
        if self._is_phrase and len(keywords.whole[0]) > 1:
            yield [keywords.whole]
        yield from (keywords.terms, keywords.unusual, nouns)
        if self._is_telling:
            yield keywords.telling
        for words in wanted:
            # The other retrievers find a common thing, and to list its items would take long.
            if self._listing([words.noun]) is not None or not words.thing.is_visible:
                yield [words.noun]

    def _exists(self, terms: Sequence[Term]) -> bool:
        return self._listing(terms) != frozenset()

    def _listing(self, terms: Sequence[Term]) -> frozenset[int] | None:
        """Return the items that have the terms, or None if they are too many to list."""
        if (key := _as_key(terms)) not in self._listed:
            is_empty = not (terms and all(terms))
            pks = (
                set()
                if is_empty
                else lookup.items_with(self._reader, self._kind, terms, _MAX_LISTED, self._only)
            )
            self._listed[key] = None if pks is None else frozenset(pks)
        return self._listed[key]

    @cached_property
    def _is_phrase(self) -> bool:
        """Whether the query's words in a row say anything, as "the" and "photos of" don't."""
        keywords = self._keywords
        return bool(keywords.whole and (keywords.terms or keywords.has_conditions))

    @cached_property
    def _paths(self) -> list[Phrase]:
        return lookup.sample_paths(self._reader, _SAMPLED_PATHS, self._only)

    def _is_in_most_paths(self, phrase: Phrase) -> bool:
        count = sum(any(occurrences(phrase, path)) for path in self._paths)
        return count > _MIN_FEW and count >= _MOST_PATHS * len(self._paths)

    @cached_property
    def _sought(self) -> frozenset[str]:
        """A text with none of these words has no mention."""
        keywords = self._keywords
        of_things = (term for words in keywords.things for term in (words.noun, *words.modifiers))
        phrases = chain(*keywords.quoted, *keywords.terms, *of_things, keywords.whole)
        return frozenset(
            max(phrase, key=lambda word: (word not in FILLERS, len(word)))
            for phrase in phrases
            if phrase
        )

    def _read(self, pks: list[int]) -> dict[int, Evidence]:
        reader, kind = self._reader, self._kind
        mentioning = lookup.items_with_any(reader, kind, pks, self._sought, self._only)
        pks = list(mentioning | self._by_id & set(pks))
        items = reader.by_pk(ITEM_TYPES[kind], pks)
        is_of_images = bool(pks) and kind == "images"
        hashes = [item.sha256 for item in items.values()]
        lines = ocr_text.read(reader, hashes) if is_of_images else {}
        captions = reader.captions(pks) if is_of_images else {}
        evidence, weighed = {}, dict[Hashable, Evidence]()
        for pk, item in items.items():
            give_way()
            sources = texts_of(item, lines.get(item.sha256, ()), captions.get(pk, ()))
            searched = (source for source in sources if self._fields.has(source.field))
            texts, is_id = list(split_texts(searched, self._sought)), pk in self._by_id
            # Many items share a tag or a place, which needs to be weighed only once.
            if (key := (is_id, *(repr(text.source) for text in texts))) not in weighed:
                weighed[key] = self._weigh(texts, is_id)
            evidence[pk] = weighed[key]
        return evidence

    def _weigh(self, texts: Sequence[Text], is_id: bool) -> Evidence:
        keywords, find = self._keywords, self._find
        in_a_row = find(keywords.whole, texts)
        if not self._is_phrase:
            in_a_row = [mention for mention in in_a_row if mention.strength > CODE]
        # Each of these is a reason for the whole query to match, with its strength.
        reasons = [(max(strongest(in_a_row), is_id), in_a_row)]
        if self._is_rare_and_unread and in_a_row:
            # The model takes such a word for any writing in its script, so it counts as a code.
            reasons.append((CODE * max(map(find.fidelity, in_a_row)), in_a_row))
        quoted = [find.literal(phrase, texts) for phrase in keywords.quoted]
        if has_quotes := bool(quoted) and all(quoted):
            reasons.append((_PART_OF_QUERY if keywords.terms else WORD, list(chain(*quoted))))
        if not (keywords.has_conditions or keywords.quoted or keywords.is_plain_list):
            # In a sentence, common words may well belong to other things than in the query.
            loose = [text for text in texts if keywords.unusual or not text.is_prose]
            found = [find(term, loose) for term in keywords.terms]
            strength, mentions = _all_of(found)
            fidelity = min(
                (max(map(find.fidelity, of_term), default=0) for of_term in found), default=0
            )
            reasons.append((min(strength, WORD * fidelity), mentions))
        if self._is_telling:
            strength, mentions = _all_of(find(term, texts) for term in keywords.telling)
            has_code = any(
                mention.strength > WORD and is_code(mention.phrase) for mention in mentions
            )
            reasons.append((min(strength, CODE if has_code else _PART_OF_QUERY), mentions))
        unusual = [find(term, texts) for term in keywords.unusual]
        things = [self._weigh_thing(words, texts) for words in keywords.things]
        mentions = [*chain(*(found for _, found in (*reasons, *things))), *chain(*unusual)]
        return Evidence(
            [label for label, _ in things],
            float(max(strength for strength, _ in reasons)),
            is_id,
            has_quotes,
            sum(map(bool, unusual)) / max(1, len(unusual)),
            list(_distinct(mentions))[:_MAX_MENTIONS],
            faces if any(faces := [_face_boxes(found) for _, found in things]) else (),
        )

    def _weigh_thing(
        self, words: ThingWords, texts: Sequence[Text]
    ) -> tuple[ThingLabel, list[Mention]]:
        def find(term: Term) -> list[Mention]:
            # A sign with a denied word on it is no reason to leave a photo out.
            mentions = self._find(term, texts, is_name=not words.thing.is_visible)
            return [m for m in mentions if words.thing.wanted or m.strength > PASSING]

        nouns = find(words.noun)
        phrases = nouns if words.phrase == words.noun else find(words.phrase)

        def describes_it(mention: Mention) -> bool:
            """In "Navy Blue" and "Blue Cotton Shirt", blue is the shirt's. In "blue hat", not."""
            text = mention.text
            is_beside = any(noun.text is text for noun in nouns)
            return not text.has_fillers and (is_beside or mention.at.stop == len(text.words))

        modifiers, of_modifiers = _all_of(
            list(filter(describes_it, find(term))) for term in words.modifiers
        )
        noun = strongest(nouns)
        phrase = max(strongest(phrases), min(noun, modifiers) if words.modifiers else noun)
        shown = [*phrases, *nouns, *of_modifiers] if words.thing.wanted else []
        return ThingLabel(phrase, noun, modifiers), shown


def _face_boxes(mentions: Iterable[Mention]) -> list[Sequence[float]]:
    sources = (mention.text.source for mention in mentions)
    return [source.box for source in sources if source.box and source.field == PEOPLE]


def _as_key(terms: Sequence[Term]) -> Sequence[Term]:
    return tuple(map(tuple, terms))


def _all_of(mentions_of_terms: Iterable[list[Mention]]) -> tuple[float, list[Mention]]:
    """Return the strength of the weakest term, and the mentions, if every term has any."""
    strengths, found = [], []
    for mentions in mentions_of_terms:
        if not mentions:
            return 0, []
        strengths.append(strongest(mentions))
        found += mentions
    return min(strengths, default=0), found


def _distinct(mentions: Iterable[Mention]) -> Iterator[Mention]:
    """Leave out the mentions that lie within an earlier one."""
    covered: set[tuple[int, int]] = set()
    for mention in mentions:
        if not (words := {(id(mention.text), at) for at in mention.at}) <= covered:
            covered |= words
            yield mention
