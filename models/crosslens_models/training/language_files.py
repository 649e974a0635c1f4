"""Reads a folder of languages: a grammar for each, and glossaries with a column for each."""

import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from crosslens_errors import InputError
from crosslens_models.data.tables import read_table
from crosslens_models.language.languages import Language, LanguageConfig
from crosslens_models.text import normalise
from crosslens_models.text_files import read_text
from crosslens_models.training.wordings import Rules, as_rules, literal_text

_COMMON = "common"  # This file has the rules that all languages share.


class LanguageFile(NamedTuple):
    code: str  # The file's name, such as "de".
    config: LanguageConfig
    rules: Rules
    speakers: float


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} isn't TOML: {error}.") from None


def _words(cell: str) -> list[str]:
    return [normalise(word).text for word in cell.split(",") if word.strip()]


def _entries(rows: Iterable[tuple[str, str]], language: Language) -> str:
    """Join the rows as a config has them, with each phrase split as a query's would be."""

    def spelt(word: str) -> str:
        return " ".join(language.split(word)) if language.has_spaces else word.replace(" ", "")

    return "|".join(
        f"{normalise(english).text}={','.join(map(spelt, words))}"
        for english, cell in rows
        if (words := _words(cell))
    )


def _read_column(path: Path, name: str) -> Iterator[tuple[str, str]]:
    return ((english, cell) for english, cell in read_table(path, "english", name))


def _more_nouns(vocabulary: Path | None, name: str) -> list[tuple[str, str]]:
    """Return the vocabulary's rows if it has the language. Single characters mean too much."""
    if not vocabulary or name not in read_text(vocabulary).partition("\n")[0].lower().split():
        return []
    rows = ((english, cell.replace("/", ",")) for english, cell in _read_column(vocabulary, name))
    return [row for row in rows if len(row[1]) > 1 and not set("|=(){}$") & set("".join(row))]


def _read_language(path: Path, common: Rules, vocabulary: Path | None) -> LanguageFile:
    settings = _read_toml(path)
    function_words, speakers = settings.pop("function_words", {}), settings.pop("speakers", 0)
    rules = common | {name: _words(words) for name, words in function_words.items()}
    rules |= as_rules(settings.pop("grammar", {}))
    try:
        config = LanguageConfig.model_validate(settings)
    except ValueError as error:
        raise InputError(f"{path} isn't a valid language: {error}") from None
    language, name = Language(config), config.name
    literals = " ".join([literal_text(rules), *function_words.values()]).replace(",", " , ")
    nouns = [*_read_column(path.with_name("nouns.tsv"), name), *_more_nouns(vocabulary, name)]
    lists = {
        "function_words": _entries(function_words.items(), language),
        "grammar_words": "|".join(sorted(set(normalise(literals).text.split()))),
        "nouns": _entries(nouns, language),
        "modifiers": _entries(_read_column(path.with_name("modifiers.tsv"), name), language),
    }
    return LanguageFile(path.stem, config.model_copy(update=lists), rules, speakers)


def read_languages(folder: Path, vocabulary: Path | None = None) -> list[LanguageFile]:
    """Return the languages, the most spoken first. `vocabulary` is a TSV of more nouns."""
    paths = [path for path in sorted(folder.glob("*.toml")) if path.stem != _COMMON]
    if not paths:
        raise InputError(f"{folder} has no language. Each is a TOML file, such as de.toml.")
    common = as_rules(_read_toml(folder / f"{_COMMON}.toml"))
    files = (_read_language(path, common, vocabulary) for path in paths)
    return sorted(files, key=lambda file: -file.speakers)
