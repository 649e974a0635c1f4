"""Measures whether relevance holds for any word: untaught, absent, coloured or denied."""

from collections.abc import Callable, Collection, Sequence
from itertools import islice, pairwise
from typing import Any

import numpy as np

from crosslens.evaluation.cases import (
    Case,
    ColourCase,
    absent_subjects,
    colour_cases,
    no_people_cases,
    noun_cases,
    person_areas,
    stuff_cases,
    taught_words,
)
from crosslens.evaluation.measures import average_precision, mean_gain, percent
from crosslens.evaluation.mentions import Mentions
from crosslens.evaluation.text_search import TextSearch
from crosslens_models.data.datasets import Dataset
from crosslens_models.data.objects import Objects
from crosslens_models.data.stuff import StuffLabel
from crosslens_models.data.subjects import is_held_out_name

Report = dict[str, Any]
_WORST, _DEPTHS, _VISIBLE = 10, (20, 200), 0.01  # The last is a share of a photo.


def _worst(rows: Sequence[Report], badness: Callable[[Report], float]) -> list[Report]:
    return sorted((row for row in rows if badness(row) > 0), key=badness, reverse=True)[:_WORST]


def _errors(row: Report) -> float:
    """Return 1 less the F1 score of a query's matches."""
    errors = row["missed"] + row["false_matches"]
    return errors / (errors + 2 * (row["photos"] - row["missed"]))


def summarise_absent(subjects: dict[str, list[str]], matched: np.ndarray) -> Report:
    """`matched` is (queries, photos), here and below. The queries are each kind's in turn."""
    named = [(kind, query) for kind, queries in subjects.items() for query in queries]
    rows: list[Report] = [
        {"query": query, "kind": kind, "false_matches": int(count)}
        for (kind, query), count in zip(named, matched.sum(1), strict=True)
    ]
    report = {}
    for kind in ("all", *subjects):
        if of_kind := [row for row in rows if kind in ("all", row["kind"])]:
            counts = np.array([row["false_matches"] for row in of_kind])
            report[kind] = {
                "queries": len(counts),
                "empty": percent(counts == 0),
                "false_matches": round(float(counts.mean()), 2),
                "worst": _worst(of_kind, lambda row: row["false_matches"]),
            }
    return report


def summarise_matches(cases: Sequence[Case], matched: np.ndarray) -> Report:
    """Return recall and precision, over all queries at once and as their mean."""
    right, wrong = np.array([c.right for c in cases]), np.array([c.wrong for c in cases])
    found, false = (matched & right).sum(1), (matched & wrong).sum(1)
    rows = [
        {
            "query": case.query,
            "photos": int(due),
            "missed": int(due - hits),
            "false_matches": int(n),
        }
        for case, due, hits, n in zip(cases, right.sum(1), found, false, strict=True)
    ]
    has_matches = found + false > 0
    return {
        "queries": len(cases),
        "recall": percent(matched[right]),
        "precision": percent(right[matched & (right | wrong)]),
        "mean_recall": percent(found / right.sum(1)),
        "mean_precision": percent(found[has_matches] / (found + false)[has_matches]),
        "worst": _worst(rows, _errors),
    }


def summarise_rankings(
    cases: Sequence[Case], rankings: Sequence[Sequence[np.ndarray]]
) -> dict[str, Any]:
    """Return the mAP. Each query has two orders of all photos: by one vector, and reranked."""
    precisions = [
        [average_precision(right[order[(right | wrong)[order]]]) for order in orders]
        for (_, right, wrong), orders in zip(cases, rankings, strict=True)
    ]
    rows = [
        {"query": case.query, "prefilter": percent(plain), "reranked": percent(reranked)}
        for case, (plain, reranked) in zip(cases, precisions, strict=True)
    ]
    return {
        **mean_gain(precisions, range(len(cases))),
        "worst_ranked": _worst(rows, lambda row: row["prefilter"] - row["reranked"]),
    }


def summarise_colours(cases: Sequence[ColourCase], matched: np.ndarray) -> Report:
    _, right, other_colour, lacking = map(np.array, zip(*cases, strict=True))
    rows = [
        {
            "query": case.query,
            "photos": int(case.right.sum()),
            "missed": int((case.right & ~hits).sum()),
            "false_matches": int((hits & (case.lacking | case.other_colour)).sum()),
            "lack_the_thing": int((hits & case.lacking).sum()),
        }
        for case, hits in zip(cases, matched, strict=True)
    ]
    return {
        "queries": len(cases),
        "lack_the_thing": percent(lacking[matched]),
        "other_colour": percent(matched[other_colour]),
        "recall": percent(matched[right]),
        "worst": _worst(rows, _errors),
    }


def summarise_person(areas: np.ndarray, matched: np.ndarray, photos: Sequence[str]) -> Report:
    """`matched` is for the one query "a person". The worst photos are those where it is wrong."""
    has_none = np.isnan(areas)
    missed = [photo for photo in np.argsort(-areas) if not (has_none[photo] or matched[photo])]
    return {
        "photos_with_none": int(has_none.sum()),
        "with_none": percent(~matched[has_none]),
        "with_one": percent(matched[~has_none]),
        "with_one_over_1_percent": percent(matched[areas > _VISIBLE]),
        "worst": {
            "false_matches": [photos[row] for row in np.flatnonzero(matched & has_none)[:_WORST]],
            "largest_missed": [photos[row] for row in missed[:_WORST]],
        },
    }


def _count_rises(values: Sequence[float | None]) -> int:
    """
    >>> _count_rises([0.9, 0.5, 0.5, None, 0.6])
    1
    """
    return sum(b > a for a, b in pairwise(value for value in values if value is not None))


def _order(search: TextSearch, nouns: Sequence[str]) -> Report:
    """Report how many queries' figures rise, down the first page and past the first round."""
    searcher = search.searcher(nouns)
    hits = [list(islice(searcher.hits(row), max(_DEPTHS))) for row in range(len(nouns))]
    report = {}
    for depth in _DEPTHS:
        rows: list[Report] = [
            {
                "query": noun,
                "relevance": _count_rises([hit.relevance for hit in found[:depth]]),
                "score": _count_rises([hit.score for hit in found[:depth]]),
            }
            for noun, found in zip(nouns, hits, strict=True)
        ]
        report[f"first_{depth}"] = {
            "queries": len(rows),
            "relevance_rises": percent([row["relevance"] > 0 for row in rows]),
            "score_rises": percent([row["score"] > 0 for row in rows]),
            "worst": _worst(rows, lambda row: row["relevance"] + row["score"]),
        }
    return report


def _names(search: TextSearch, cases: Sequence[Case], parts: dict[str, list[int]]) -> Report:
    """Search for each name once, and report on each part, which is a list of the cases."""
    queries = [case.query for case in cases]
    rankings = list(search.rankings(queries))
    matched = search.matches(queries) if search.is_calibrated else None
    report = {}
    for title, rows in parts.items():
        if part := [cases[row] for row in rows]:
            report[title] = summarise_rankings(part, [rankings[row] for row in rows])
            if matched is not None:
                report[title] |= summarise_matches(part, matched[rows])
    return report


def _is_held_out_stuff(name: str) -> bool:
    singulars = {name, name.removesuffix("s"), name.replace("ves", "f")}
    return all(map(is_held_out_name, singulars))


def evaluate_any_word(
    search: TextSearch,
    dataset: Dataset,
    objects: Objects | None,
    stuff: Sequence[StuffLabel],
    half: str | None,
    groups: Collection[str],
) -> Report:
    """Report those of the `groups` of rows for which the data has queries."""
    classes = objects.classes if objects else []
    mentions = Mentions(dataset.captions, classes)
    taught_names = search.bundle.text_encoder.settings().get("names", "").split("|")
    taught = taught_words(filter(None, [*classes, *taught_names]))
    nouns = noun_cases(mentions, taught)
    report: Report = {}
    if "nouns" in groups:
        report |= _names(search, nouns, {"nouns": list(range(len(nouns)))})
    if "stuff" in groups and stuff:
        cases = stuff_cases(dataset.names, stuff, taught)
        rows = list(range(len(cases)))
        held_out = [row for row in rows if _is_held_out_stuff(cases[row].query)]
        report |= _names(search, cases, {"stuff": rows, "held_out_stuff": held_out})
    if "order" in groups and (bare := [*classes, *(case.query for case in nouns)]):
        report["order"] = _order(search, bare)
    if not search.is_calibrated:
        return report

    if "absent" in groups:
        subjects = absent_subjects(mentions, {*classes, *(label.name for label in stuff)}, half)
        queries = [query for of_kind in subjects.values() for query in of_kind]
        report["absent"] = summarise_absent(subjects, search.matches(queries))
    if "colours" in groups and objects and (coloured := colour_cases(mentions, objects)):
        matched = search.matches([case.query for case in coloured])
        report["colours"] = summarise_colours(coloured, matched)
    if objects and "person" in classes:
        if "no-people" in groups and (scenes := no_people_cases(mentions, objects)):
            matched = search.matches([case.query for case in scenes])
            report["no_people"] = summarise_matches(scenes, matched)
        if "person" in groups:
            matched = search.matches(["a person"])[0]
            report["person"] = summarise_person(person_areas(objects), matched, dataset.names)
    return report
