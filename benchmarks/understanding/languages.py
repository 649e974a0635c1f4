"""Measure searches in each language beside English, with the queries of `crosslens evaluate`.

FOLDER holds captioned photos, and OBJECTS has their boxes. The files in `translations` are
model-labelled, and nothing is trained on them. Many of their words are everyday ones that a
glossary has too, so `--unlisted` first takes all of those out of the model's glossaries.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks.shared import cache_option, plain_engine
from crosslens.cli.datasets import half_option, model_option
from crosslens.cli.output import print_table
from crosslens.cli.shared import FILE, FOLDER
from crosslens.evaluation.cases import absent_subjects, with_article
from crosslens.evaluation.measures import average_precision, percent
from crosslens.evaluation.mentions import Mentions
from crosslens.evaluation.text_search import TextSearch
from crosslens.folders.datasets import load_dataset
from crosslens_models.backbones.runtime import choose_runtime
from crosslens_models.bundle import Bundle
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.data.objects import Objects, objects_in, read_objects
from crosslens_models.data.sequences import with_progress
from crosslens_models.data.tables import read_table
from crosslens_models.language.languages import Language, LanguageConfig
from crosslens_models.loading import load_bundle
from crosslens_models.matchers.things.text_encoder import ThingTextEncoder
from crosslens_models.text import normalise

TRANSLATIONS = Path(__file__).with_name("translations")
LANGUAGES = "german spanish french italian portuguese dutch russian chinese japanese".split()
_MIN_PHOTOS = 3
_MEASURES = "bare names", "without", "and"


class Translation:
    """A name may have a second form after a slash, which is the one that follows "without"."""

    def __init__(self, language: str) -> None:
        self._templates = dict(self._column("templates.tsv", "kind", language))
        self._absent = dict(self._column("absent.tsv", "english", language))
        self._names = {
            name: (with_article(cell) if language == "english" else cell).split("/")
            for name, cell in self._column("names.tsv", "english", language)
        }

    @staticmethod
    def _column(file: str, key: str, language: str) -> Iterator[tuple[str, str]]:
        return ((name, cell) for name, cell in read_table(TRANSLATIONS / file, key, language))

    def bare(self, name: str) -> str:
        first, gap, rest = self._names[name][0].replace("un'", "un' ").partition(" ")
        return rest if first in self._templates["articles"].split() else first + gap + rest

    def pair(self, word: str, a: str, b: str) -> str:
        second = self._names[b][-1 if word == "without" else 0]
        return self._templates[word].format(a=self._names[a][0], b=second)

    def absent(self, subject: str) -> str:
        """A name is the same in every language, so it gets words around it that aren't."""
        return self._absent.get(subject) or self._templates["name"].format(a=subject)

    def nouns(self) -> list[str]:
        return [*map(self.bare, self._names), *self._absent.values()]


def _without_nouns(config: LanguageConfig, nouns: Sequence[str]) -> LanguageConfig:
    """Drop each entry that has one of the nouns in any form, with all its synonyms."""
    language = Language(config)
    phrases = [language.split(normalise(noun).text) for noun in nouns]
    if not (twins := {language.noun(*words) for words in phrases} - {None}):
        return config
    kept = (entry for entry in config.nouns.split("|") if entry.partition("=")[0] not in twins)
    return _without_nouns(config.model_copy(update={"nouns": "|".join(kept)}), nouns)


def _unlist(bundle: Bundle) -> None:
    words = bundle.text_encoder
    assert isinstance(words, ThingTextEncoder)
    configs = [_without_nouns(c, Translation(c.name).nouns()) for c in words.config.languages]
    config = words.config.model_copy(update={"languages": tuple(configs)})
    bundle.text_encoder = ThingTextEncoder(config, words.runtime).to(words.device).eval()
    bundle.text_encoder.load_state_dict(words.state_dict())


def _cases(
    objects: Objects, translation: Translation, every: int
) -> dict[str, list[tuple[str, np.ndarray]]]:
    """Return each measure's queries with their right photos, as `evaluation.things` picks them."""
    shown = dict(zip(objects.classes, objects.shown.T, strict=True))
    names = [name for name in shown if shown[name].sum() >= _MIN_PHOTOS]
    cases = {"bare names": [(translation.bare(name), shown[name]) for name in names]}
    for word, pairs in (("without", permutations), ("and", combinations)):
        cases[word] = [
            (translation.pair(word, a, b), right)
            for a, b in pairs(shown, 2)
            for right in [shown[a] & (shown[b] if word == "and" else ~shown[b])]
            if min(right.sum(), (shown[a] & shown[b]).sum()) >= _MIN_PHOTOS
        ][::every]
    return cases


def _precisions(search: TextSearch, cases: Sequence[tuple[str, np.ndarray]]) -> np.ndarray:
    searcher = search.searcher([query for query, _ in cases])
    rows = with_progress(range(len(cases)), "Ranking")
    return np.array([average_precision(cases[row][1][[*searcher.ranking(row)]]) for row in rows])


def _taken_for_names(search: TextSearch, nouns: Sequence[str]) -> list[str]:
    parsed = (text.parsed for text in search.cache.encoded_texts(nouns, search.bundle))
    things = (thing for query in parsed if query for thing in query.things)
    return [thing.phrase for thing in things if not thing.is_visible]


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.argument("objects", type=FILE)
@click.option("--language", "languages", type=click.Choice(LANGUAGES), multiple=True)
@click.option("--unlisted", is_flag=True, help="Take the measure's nouns out of the glossaries.")
@click.option("--every", type=click.IntRange(1), default=1, help="Use every so many-th pair.")
@click.option("--worst", type=click.IntRange(0), default=0, help="List so many worst queries.")
@model_option
@half_option
@cache_option
def main(
    folder: Path,
    objects: Path,
    languages: Sequence[str],
    unlisted: bool,
    every: int,
    worst: int,
    model: str,
    half: str | None,
    cache: FeatureCache,
) -> None:
    dataset, bundle = load_dataset(folder).half(half), load_bundle(model, choose_runtime())
    if unlisted:
        _unlist(bundle)
    truth = objects_in(dataset.names, read_objects(objects))
    search = TextSearch(plain_engine(), bundle, cache.encoded_images(dataset, bundle), cache)
    by_kind = absent_subjects(Mentions(dataset.captions, truth.classes), truth.classes, half)
    subjects = [subject for of_kind in by_kind.values() for subject in of_kind]
    english: dict[str, np.ndarray] = {}
    table: list[list[Any]] = []
    for language in ("english", *(languages or LANGUAGES)):
        translation, row = Translation(language), [language]
        for measure, cases in _cases(truth, translation, every).items():
            precisions = _precisions(search, cases)
            of_english = english.setdefault(measure, precisions)
            row.append(f"{percent(precisions)} ({precisions.mean() / of_english.mean():.0%})")
            losses = sorted(zip(precisions - of_english, cases, strict=True), key=lambda p: p[0])
            if lost := [f"{query} {loss:+.2f}" for loss, (query, _) in losses[:worst] if loss < 0]:
                click.echo(f"{language}, {measure}: {'; '.join(lost)}")
        queries = list(map(translation.absent, subjects))
        is_found = search.matches(queries).any(1)
        unseen = _taken_for_names(search, translation.nouns())
        if worst:
            click.echo(f"{language}, taken for names: {'; '.join(unseen)}")
            click.echo(f"{language}, not empty: {'; '.join(np.array(queries)[is_found])}")
        table.append([*row, percent(~is_found), len(unseen)])
    counts = [f"{measure} ({len(english[measure])}), mAP" for measure in _MEASURES]
    others = f"absent ({len(subjects)}), empty", f"nouns ({len(translation.nouns())}) as names"
    print_table([["language", *counts, *others], *table])


if __name__ == "__main__":
    main()
