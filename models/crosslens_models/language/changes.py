"""Parses an English text that stands beside an example image, and says what should differ.

In "like this but red, without the dog", "like this" only points to the example, and "red" has no
noun: it is said of whatever the example shows. The tagger gets the rest, "without the dog".
"""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from crosslens_models.language.parsed_query import Thing
from crosslens_models.text import Span

_PICTURE = r"(?: (?:ones?|photos?|pictures?|images?|items?|products?|things?|style|kind)\b)?"
_THIS = rf"(?:this|these|that|those|it)\b{_PICTURE}"
_BUT = r"(?:anything|everything|any colou?r) (?:but|except)"
_LIKE_THIS = rf"(?:just |more )?(?:like|similar to|(?:the )?same as|version of) {_THIS}"
_POINTERS = re.compile(rf"\b(?:{_LIKE_THIS}|instead\b(?! of)|please\b)", re.IGNORECASE)
# What opens the text, and neither names nor denies anything. "With no" loses only its "with".
_OPENING = re.compile(
    rf"(?:[\s,;:.]|(?!{_BUT})(?:{_THIS}|(?:the )?(?:same|similar){_PICTURE}|something|anything"
    r"|(?:show|give|find|get)(?: me)?|i want|make|but|and|only|just|in|at|on|with"
    r"|(?:photos?|pictures?|images?|ones?|more)(?=\s\s|\s*[,;:.]|\s*$| (?:in|but|with|without)\b)"
    r")(?![\w'’-]))*",
    re.IGNORECASE,
)
_SHADE = r"(?:light|dark|pale|bright|deep|off|sky|sea|royal|hot)"
_DENIAL = rf"(?:not|no|non|nothing|without|except|other than|instead of|rather than|{_BUT})"
_LEAD = r"(?:in|made (?:of|from|in))"
_CLAUSE_END = r"(?=\s*(?:$|[,;.!?]|(?:but|and|with|without|not|no|at|on|in|instead|rather)\b))"
_OWN_NOUN = re.compile(r" *(?:this|these|(?:the )?same)(?: [\w-]+){1,2} *", re.IGNORECASE)
_PREPOSITION = re.compile(r"\b(?:in|at|on|with) +$", re.IGNORECASE)
_ALTERNATIVE = re.compile(r",? n?or (?:in )?|, ", re.IGNORECASE)
_NEGATION = re.compile(rf"\b(?:{_DENIAL}|nobody|never)\b|n['’]t\b", re.IGNORECASE)


class Change(NamedTuple):
    attributes: tuple[Thing, ...]  # These are wanted of the example's subject, or unwanted.
    rest: str  # What was read is blanked out, so that no word moves. It may be empty.


def parse_change(text: str, attributes: Collection[str]) -> Change:
    """
    >>> change = parse_change("This one, in red or blue, with no dog", ("red", "blue"))
    >>> [(thing.phrase, thing.group) for thing in change.attributes], change.rest.strip()
    ([('red', 0), ('blue', 0)], 'no dog')
    """
    # Words are matched with one space between them, and none inside quotes is touched.
    plain = re.sub(r'"[^"]*"|“[^”]*”', lambda quote: "_" * len(quote[0]), re.sub(r"\s", " ", text))
    read = [pointer.span() for pointer in _POINTERS.finditer(plain)]
    plain = _blanked(plain, read)
    things: list[Thing] = []
    for clause in _attribute_clause(frozenset(attributes)).finditer(plain) if attributes else ():
        if _is_of_example(clause, _blanked(plain, read)[: clause.start()]):
            things += _things(clause, group=len(things))
            read.append(clause.span())
    read.append((0, _opening(_blanked(plain, read))))
    rest = _blanked(text, read)
    return Change(tuple(things), rest if rest.strip(" \t\n,;:.!?") else "")


def has_negation(text: str) -> bool:
    return bool(_NEGATION.search(text))


@lru_cache(8)
def _attribute_clause(attributes: frozenset[str]) -> re.Pattern[str]:
    word = rf"(?:{_SHADE}[ -])?(?:{'|'.join(map(re.escape, sorted(attributes)))})\b"
    phrase = rf"{word}(?:(?: and | & |[ /-]){word}){{0,4}}"
    return re.compile(
        rf"(?P<joint>(?:[,;] *)?\b(?:but|and) +|[,;] *)?\b(?P<denial>{_DENIAL}[ -](?:too |so )?)?"
        rf"(?P<lead>{_LEAD} )?(?P<article>an? )?"
        rf"(?P<phrases>{phrase}(?:(?:, {phrase}){{0,8}},? n?or (?:in )?{phrase}){{0,8}})"
        rf"(?P<noun>[ -](?:ones?|version|colou?r(?:ed|s)?)\b)?(?! and {word}){_CLAUSE_END}",
        re.IGNORECASE,
    )


def _is_of_example(clause: re.Match[str], before: str) -> bool:
    if clause["article"] and not clause["noun"]:  # "An orange" and "a glass" are things.
        return False
    if (opening := _opening(before)) == len(before):
        return True
    joint = (clause["joint"] or "").lower()
    if "but" in joint or (_OWN_NOUN.fullmatch(before) and (joint or clause["lead"])):
        return True
    # After "at night" or "without the dog" it is still the example's, and after "a bus" it isn't.
    is_circumstance = _PREPOSITION.search(before[:opening]) or _NEGATION.match(before, opening)
    # With no comma, as in "with a hat in red", it belongs to the hat.
    return bool(is_circumstance and joint.startswith((",", ";")))


def _things(clause: re.Match[str], group: int) -> Iterator[Thing]:
    start, is_wanted = clause.start("phrases"), not clause["denial"]
    for phrase in _ALTERNATIVE.split(clause["phrases"]):
        start = clause.string.index(phrase, start)
        span, start = (start, start + len(phrase)), start + len(phrase)
        shades = tuple(re.findall(rf"\b{_SHADE}\b", phrase.lower()))
        yield Thing(phrase.lower(), span, is_wanted, group, unchecked=shades)


def _opening(text: str) -> int:
    opening = _OPENING.match(text)
    return opening.end() if opening else 0


def _blanked(text: str, spans: Collection[Span]) -> str:
    for start, end in spans:
        text = text[:start] + " " * (end - start) + text[end:]
    return text
