"""Lists the other forms that a word may have in a label. All words here are folded.

Apart from `english_forms`, these are guesses. `variants.py` keeps the ones that hold.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations, permutations, product

import regex
from inflection import pluralize, singularize

from crosslens_index.catalogue.keywords.words import UMLAUTS, Phrase, Term

LATIN, CYRILLIC = "abcdefghijklmnopqrstuvwxyz", "абвгдежзиклмнопрстуфхцчшщъыьэюя"
# The library lacks these plurals.
_PLURALS = {"foot": "feet", "tooth": "teeth", "goose": "geese", "leaf": "leaves", "loaf": "loaves"}
_SINGULARS = {plural: singular for singular, plural in _PLURALS.items()}


def _pairs(text: str) -> list[tuple[str, str]]:
    return [(singular, plural) for singular, plural in (pair.split(">") for pair in text.split())]


_DUTCH_SPELLING = {"f": "v", "s": "z"}
_RUSSIAN_CASES = ["", *"а я о е ы и у ю ь ом ем ои еи ов ев ам ям ах ях ами ями".split()]
# Each pair has the ending of a singular, and what takes its place in the plural.
_ENDINGS = {
    "en": _pairs("o>oes us>i us>uses a>ae a>as um>a um>ums on>a is>es f>ves f>fs fe>ves ex>ices"),
    "de": _pairs(">s >e >er >ern >en >n s>sse in>innen um>en a>en us>en o>en um>a l>lien"),
    "es": _pairs(">s >es z>ces"),
    "fr": _pairs(">s u>ux al>aux ail>aux oeil>yeux ciel>cieux"),
    "it": _pairs(
        "o>i a>e e>i io>i ma>mi ta>ti co>chi go>ghi ca>che ga>ghe cia>ce gia>ge uomo>uomini "
        "uovo>uova ccio>ccia dito>dita"
    ),
    "pt": _pairs(">s >es ao>oes ao>aes m>ns l>is il>is il>eis"),
    "nl": [
        *_pairs(">s >en >eren e>en f>ven s>zen heid>heden ip>epen ad>eden um>a us>i oe>oeien"),
        *((last, f"{last}{last}en") for last in "bdfgklmnprst"),
        *(
            (2 * vowel + last, f"{vowel}{_DUTCH_SPELLING.get(last, last)}en")
            for vowel, last in product("aeou", "dfgklmnprst")
        ),
    ],
    "ru": [
        *permutations(_RUSSIAN_CASES, 2),
        *product(["ок", "ек"], ["ки", "ка", "ков", "ы"]),
        *product(["ец"], ["цы", "ца", "цов"]),
        *_pairs("ка>ек ка>ок ки>ек ки>ок >ья о>ья г>зья енок>ята онок>ата ев>ьвы ень>ни ел>лы"),
        *_pairs("человек>люди ребенок>дети"),
    ],
}
LANGUAGES = tuple(_ENDINGS)

_HANGUL = regex.compile(r"\p{Hangul}+")
# A Korean particle has one form after a consonant, and may have another after a vowel.
_PARTICLES = [
    *_pairs("이>가 은>는 을>를 과>와 이랑>랑 이나>나 으로>로 으로는>로는 이다>다 과의>와의"),
    *((p, p) for p in "의 에 에는 에도 에서 에서는 에서의 에게 한테 하고 도 만".split()),
    *((p, p) for p in "까지 부터 처럼 보다".split()),
]
_NEEDS_TWO_SYLLABLES = "의", "도", "만", "나", "다"  # After one, these mostly make another noun.
_END_LIKE_PARTICLES = frozenset(
    """고양이 종이 원숭이 호랑이 어린이 목걸이 귀걸이 옷걸이 놀이 먹이 길이 높이 넓이 깊이
    달팽이 손잡이 지팡이 도로 미로 가로 세로 대로 수로 기와 성과 화가 휴가 아가 요가 사랑
    자랑 노랑 파랑 아들""".split()
)


@lru_cache(10_000)
def english_forms(phrase: Phrase) -> Term:
    """Return the phrase, and the same with its last word in the other grammatical number.

    >>> [("glove",) in english_forms(("gloves",)), ("people",) in english_forms(("person",))]
    [True, True]
    """
    *start, word = phrase
    if not (len(word) > 2 and word.isascii() and word.isalpha()):
        return (phrase,)
    # The library's plurals are sounder than its singulars, which have "glofe" and "cooky".
    guesses = singularize(word), word.removesuffix("s"), word.removesuffix("es")
    singulars = [guess for guess in guesses if pluralize(guess) == word]
    forms = word, *singulars, _SINGULARS.get(word, word), _PLURALS.get(word) or pluralize(word)
    return tuple((*start, form) for form in dict.fromkeys(forms))


def alphabet_of(word: str) -> str:
    """Return the letters of the word's script, if there are dictionaries for that."""
    return next((letters for letters in (LATIN, CYRILLIC) if not word.strip(letters)), "")


def languages_of(word: str) -> list[str]:
    if not (letters := alphabet_of(word)):
        return []
    return [language for language in LANGUAGES if (language == "ru") == (letters == CYRILLIC)]


def number_pairs(word: str, language: str) -> Iterator[tuple[str, str]]:
    """Yield each singular and plural that the word may be one of.

    >>> ("luz", "luces") in number_pairs("luces", "es")
    True
    """
    for singular, plural in _ENDINGS[language]:
        if word.endswith(singular):
            yield word, word.removesuffix(singular) + plural
        if word.endswith(plural) and len(other := word.removesuffix(plural) + singular) > 1:
            yield other, word


def with_umlauts(word: str) -> list[str]:
    """Return what the word may stand for, if it was typed without umlauts.

    >>> with_umlauts("mueller")
    ['müller']
    """
    found = [
        (match.start(), umlaut)
        for umlaut, spelt_out in UMLAUTS.items()
        for match in re.finditer(f"(?={spelt_out})", word)
    ][:5]
    spellings = []
    for chosen in (some for count in (1, 2, 3) for some in combinations(found, count)):
        spelling = word
        for at, umlaut in sorted(chosen, reverse=True):
            spelling = spelling[:at] + umlaut + spelling[at + 2 :]
        spellings.append(spelling)
    return spellings


def korean_forms(word: str) -> set[str]:
    """Return a Korean noun with each particle, with the plural's 들, and bare.

    >>> {"서울", "서울은", "서울로"} <= korean_forms("서울에서"), "고양" in korean_forms("고양이")
    (True, False)
    """
    if not _HANGUL.fullmatch(word):
        return set()
    starts = (word[:end] for end in range(1, len(word)))
    nouns = [word, *(start for start in starts if word in _inflected(start))]
    return {form for noun in nouns for form in _inflected(noun)}


def _inflected(noun: str) -> set[str]:
    forms = {noun}
    for stem in {noun} | {f"{noun}들"} - _END_LIKE_PARTICLES:
        last = (ord(stem[-1]) - ord("가")) % 28  # This numbers the last consonant. 8 is ㄹ.
        forms.add(stem)
        for after_consonant, after_vowel in _PARTICLES:
            is_open = not last or (last == 8 and after_vowel.startswith("로"))
            particle = after_vowel if is_open else after_consonant
            if len(stem) > 1 or particle not in _NEEDS_TWO_SYLLABLES:
                forms |= {stem + particle} - _END_LIKE_PARTICLES
    return forms


def one_edit_away(word: str) -> set[str]:
    """Return the words with one letter more, less or changed, or with two neighbours swapped."""
    letters, edited = alphabet_of(word), set()
    for start, rest in ((word[:at], word[at:]) for at in range(len(word) + 1)):
        edited |= {start + rest[1:], start + rest[1:2] + rest[:1] + rest[2:]}
        edited |= {start + letter + end for letter in letters for end in (rest, rest[1:])}
    return edited - {word}
