"""Reads the database files of WordNet 3, which Debian packages as `wordnet-base`."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from crosslens_errors import InputError
from crosslens_models.text_files import read_text

_PLURAL_ENDINGS = {"s": "", "es": "", "ies": "y", "men": "man"}


class Synset(NamedTuple):
    lemmas: list[str]  # These keep their capitals.
    category: int  # The number of its lexicographer's file, such as 5 for animals.
    hypernyms: list[str]  # These are keys of `WordNet.synsets`.


def _rows(path: Path) -> Iterator[list[str]]:
    """Yield each line's fields, without the gloss. The licence's lines start with a space."""
    lines = read_text(path).splitlines()
    return (line.partition("|")[0].split() for line in lines if not line.startswith(" "))


def _spaced(lemma: str) -> str:
    return lemma.replace("_", " ")


def _synset(fields: list[str]) -> Synset:
    end = 4 + 2 * int(fields[3], 16)
    pointers = zip(fields[end + 1 :: 4], fields[end + 2 :: 4], strict=False)
    return Synset(
        list(map(_spaced, fields[4:end:2])),
        int(fields[1]),
        [key for symbol, key in pointers if symbol.startswith("@")],
    )


class WordNet:
    def __init__(self, folder: Path) -> None:
        if not (folder / "data.noun").is_file():
            raise InputError(f"{folder} has no data.noun. Give the folder of WordNet's database.")
        self.synsets = {fields[0]: _synset(fields) for fields in _rows(folder / "data.noun")}
        # Each lower-case noun has its senses, from the most frequent.
        self.senses = {_spaced(f[0]): f[-int(f[2]) :] for f in _rows(folder / "index.noun")}
        self.adjectives, self.verbs, self.adverbs = (
            {_spaced(fields[0]) for fields in _rows(folder / f"index.{part}")}
            for part in ("adj", "verb", "adv")
        )
        self.irregular = {_spaced(f[0]): _spaced(f[1]) for f in _rows(folder / "noun.exc")}

    def singulars(self, word: str) -> list[str]:
        """Return the nouns that the word may be a form of, itself first."""
        regular = (
            word.removesuffix(end) + stem
            for end, stem in _PLURAL_ENDINGS.items()
            if word.endswith(end)
        )
        forms = word, self.irregular.get(word, word), *regular
        return [form for form in dict.fromkeys(forms) if form in self.senses]

    def ancestors(self, key: str) -> set[str]:
        """Return the synset, and all that are wider."""
        return {key}.union(*map(self.ancestors, self.synsets[key].hypernyms))
