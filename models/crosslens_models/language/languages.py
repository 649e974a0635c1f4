"""What a bundle knows of one language besides English. All of it is data."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import product

import regex
from pydantic import BaseModel

from crosslens_models.language.words import Word, unify_marks
from crosslens_models.text import NormalText, Span

MAX_ENTRY_WORDS = 5
# An elided word keeps its apostrophe, as in "l'eau". Dutch has plurals such as "auto's".
_WORD = regex.compile(r"'n\b|\w+(?:-\w+)*(?:'s\b|'(?=[\w ]))?|\S")
# Where nothing parts the words, a run of katakana is still one, and so is one of Latin letters.
_PIECE = regex.compile(r"[\p{Katakana}ー]+|[\p{Latin}\d]+(?:-[\p{Latin}\d]+)*|\S")
_KATAKANA = regex.compile(r"[\p{Katakana}ー]+")
_MAX_PIECES = 8
_MARKS = {"。": ".", "、": ",", "・": ","}
_MIN_STEM, _MIN_HEAD, _MIN_KANA = 2, 4, 3
_CACHED_WORDS = 2048


class LanguageConfig(BaseModel, frozen=True, extra="forbid"):
    """Its lists have "|" between their entries, and an entry such as "dog=hund,köter"."""

    name: str
    letters: str  # The inside of a character class.
    has_spaces: bool = True
    head_first: bool = False  # A noun comes before what describes it.
    closed_compounds: bool = False  # They are written as one word.
    # Each "ending>replacement" is a regular expression that may lead to the glossary's form.
    noun_endings: str = ""
    modifier_endings: str = ""
    variants: str = ""  # Each character at an even place is another way to write the next one.
    function_words: str = ""  # These are listed under English words, "count" and "very".
    grammar_words: str = ""  # The tagger has learned an embedding for each.
    nouns: str = ""
    modifiers: str = ""


def read_entries(entries: str) -> dict[str, str]:
    """Map each foreign word to its English one. The first entry that has a word counts.

    >>> read_entries("bench=bank|bank=bank,geldhaus")
    {'bank': 'bench', 'geldhaus': 'bank'}
    """
    twins: dict[str, str] = {}
    for english, _, words in (entry.partition("=") for entry in entries.split("|") if entry):
        for word in words.split(","):
            twins.setdefault(word, english)
    return twins


def unaccented(text: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))


class _Endings:
    def __init__(self, rules: str) -> None:
        pairs = (rule.split(">") for rule in rules.split())
        self._rules = [(re.compile(f"(?:{unaccented(old)})$"), new) for old, new in pairs]

    def lemmas(self, word: str) -> list[str]:
        """Return the word, and each form that it may be an inflection of, all without accents."""
        word = unaccented(word)
        forms = (
            word[: match.start()] + match.expand(unaccented(new))
            for old, new in self._rules
            if (match := old.search(word, _MIN_STEM - 1))
        )
        return list(dict.fromkeys([word, *(form for form in forms if len(form) >= _MIN_STEM)]))


class Glossary:
    """Finds the English twin of a word or phrase, in any of its forms, with its accents or not."""

    def __init__(self, twins: Mapping[str, str], endings: _Endings, in_phrases: _Endings) -> None:
        self.twins, self._endings, self._in_phrases = twins, endings, in_phrases
        self._unaccented = {unaccented(entry): twins[entry] for entry in reversed([*twins])}
        self.parts = {part for entry in self._unaccented if " " in entry for part in entry.split()}

    def twin(self, words: Sequence[str]) -> str | None:
        if twin := self.twins.get(" ".join(words)):
            return twin
        if len(words) == 1:
            forms: Iterator[str] = iter(self._endings.lemmas(words[0]))
        elif len(words) <= MAX_ENTRY_WORDS:
            forms = map(" ".join, product(*map(self.as_part, words)))
        else:
            return None
        return next(filter(None, map(self._unaccented.get, forms)), None)

    def as_part(self, word: str) -> list[str]:
        """Return the word's forms that some phrase of the glossary has."""
        return [form for form in self._in_phrases.lemmas(word) if form in self.parts]


class Language:
    """Splits a text into words, and looks them up. Its tables are built when they are needed."""

    def __init__(self, config: LanguageConfig) -> None:
        self.config, self.name, self.has_spaces = config, config.name, config.has_spaces
        self._letter = regex.compile(f"[{config.letters}]")
        self._other_letter = regex.compile(rf"(?![{config.letters}a-z])\p{{L}}")
        self._variants = str.maketrans(config.variants[::2], config.variants[1::2])
        self.knows = lru_cache(_CACHED_WORDS)(self._knows)  # Every query asks this of its words.
        self.glosses = read_entries(config.function_words)
        words = config.grammar_words.split("|")
        self.grammar_rows = {word: row for row, word in enumerate(words)}

    @cached_property
    def endings(self) -> _Endings:
        return _Endings(f"{self.config.noun_endings} {self.config.modifier_endings}")

    @cached_property
    def _nouns(self) -> Glossary:
        endings = _Endings(self.config.noun_endings)
        return Glossary(read_entries(self.config.nouns), endings, self.endings)

    @cached_property
    def _modifiers(self) -> Glossary:
        endings = _Endings(self.config.modifier_endings)
        return Glossary(read_entries(self.config.modifiers), endings, self.endings)

    def writes(self, text: str) -> bool:
        return bool(self._letter.search(text))

    def could_spell(self, word: str) -> bool:
        return not self._other_letter.search(word)

    def standard(self, word: str) -> str:
        return word.translate(self._variants)

    def _entry(self, words: Sequence[str]) -> list[str]:
        return list(words) if self.has_spaces else [self.standard("".join(words))]

    def noun(self, *words: str) -> str | None:
        """Return the English twin of a noun, which may have several words."""
        return self._nouns.twin(self._entry(words))

    def modifier(self, *words: str) -> str | None:
        return self._modifiers.twin(self._entry(words))

    def gloss(self, word: str) -> str:
        """Return the English function word or mark that a word stands for, if there is one."""
        if not any(map(str.isalnum, word)):
            return _MARKS.get(word, word)
        gloss = self.glosses.get(self.standard(word), "count" if word.isdigit() else "")
        return "nobody" if self.noun(word) == "nobody" else gloss

    def is_grammar(self, word: str) -> bool:
        return self.standard(word) in self.grammar_rows

    def _knows(self, word: str) -> bool:
        return self.is_grammar(word) or bool(self.noun(word) or self.modifier(word))

    def has_as_it_stands(self, word: str) -> bool:
        return self.standard(word) in self._dictionary

    def has_in_a_phrase(self, word: str) -> bool:
        return bool(self._nouns.as_part(word) or self._modifiers.as_part(word))

    def head_of_compound(self, word: str) -> tuple[int, str] | None:
        """Return where the noun starts that ends a word such as "Holzbank", and the noun's twin."""
        if _KATAKANA.fullmatch(word):
            starts = range(_MIN_KANA, len(word) - _MIN_KANA + 1)
        else:
            starts = range(3, len(word) - _MIN_HEAD + 1 if self.config.closed_compounds else 0)
        return next(((at, twin) for at in starts if (twin := self.noun(word[at:]))), None)

    @cached_property
    def _dictionary(self) -> set[str]:
        return {*self.grammar_rows, *self._nouns.twins, *self._modifiers.twins}

    def spans(self, text: str) -> list[Span]:
        """Return where the words are. Without spaces, the fewest and best known words win."""
        text = self.standard(unify_marks(text))
        if self.has_spaces:
            return [match.span() for match in _WORD.finditer(text)]
        pieces = [match.span() for match in _PIECE.finditer(text)]
        best: list[tuple[float, int]] = [(0, 0)]  # The cost up to a piece, and its word's start.
        for end in range(1, len(pieces) + 1):
            options = [(best[-1][0] + 1.5, end - 1)]
            for start in range(max(0, end - _MAX_PIECES), end):
                if (word := text[pieces[start][0] : pieces[end - 1][1]]) in self._dictionary:
                    options.append((best[start][0] + 1 - 0.1 * (word in self.grammar_rows), start))
            best.append(min(options))
        spans, end = [], len(pieces)
        while end:
            spans.append((pieces[best[end][1]][0], pieces[end - 1][1]))
            end = best[end][1]
        return spans[::-1]

    def split(self, text: str) -> list[str]:
        unified = unify_marks(text)
        return [unified[start:end] for start, end in self.spans(text)]

    def words_of(self, normal: NormalText) -> list[Word]:
        text = unify_marks(normal.text)
        return [
            Word(word, normal.original_span(start, end), text[start - 1] == " ", self.gloss(word))
            for start, end in self.spans(text)
            for word in [text[start:end]]
        ]
