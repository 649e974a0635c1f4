"""Measures searches for things, alone and combined, against the boxes of what each photo shows."""

from collections.abc import Sequence
from itertools import combinations, permutations
from typing import Any

import numpy as np

from crosslens.evaluation.cases import with_article
from crosslens.evaluation.measures import average_precision, mean_gain, percent
from crosslens.evaluation.text_search import TextSearch
from crosslens.search.matching import match
from crosslens.search.schemas import Match
from crosslens_models.data.objects import Objects, overlaps
from crosslens_models.data.sequences import with_progress

_MIN_PHOTOS, _SMALL, _PLACEABLE = 3, 0.02, 0.01  # The last two are shares of a photo.


class _Evaluation:
    def __init__(self, search: TextSearch, objects: Objects) -> None:
        self._search, self._names, self._boxes = search, objects.classes, objects.boxes
        self._nouns = [with_article(name) for name in self._names]
        self._shown, self._areas = objects.shown, objects.areas

    def _matches(self, cases: Sequence[tuple[int, list[str]]], explain: bool) -> list[list[Match]]:
        engine, bundle, images = self._search.engine, self._search.bundle, self._search.images
        distinct = sorted({text for _, texts in cases for text in texts})
        encoded = dict(
            zip(distinct, self._search.cache.encoded_texts(distinct, bundle), strict=True)
        )
        return [
            match(engine, bundle, images[photo], texts, [encoded[t] for t in texts], explain)
            for photo, texts in with_progress(cases, "Matching")
        ]

    def names(self) -> dict[str, Any]:
        """Measure bare names. For small things, photos that show a larger one are left out."""
        rankings, report = list(self._search.rankings(self._names)), {}
        for title, counted in (
            ("things", self._areas <= 1),
            ("small_things", self._areas < _SMALL),
        ):
            enough = np.flatnonzero((self._shown & counted).sum(0) >= _MIN_PHOTOS).tolist()
            precisions = [
                [
                    average_precision(self._shown[order[counted[order, name]], name])
                    for order in rankings[name]
                ]
                for name in enough
            ]
            report[title] = mean_gain(precisions, enough)
        return report

    def compounds(self) -> dict[str, Any]:
        """Measure pairs of classes that enough photos show together, and for "without" apart."""
        shown, report = self._shown.T, {}
        for word, pairs in (("without", permutations), ("and", combinations)):
            cases = [
                (f"{self._nouns[a]} {word} {self._nouns[b]}", right)
                for a, b in pairs(range(len(shown)), 2)
                for right in [shown[a] & (shown[b] if word == "and" else ~shown[b])]
                if min(right.sum(), (shown[a] & shown[b]).sum()) >= _MIN_PHOTOS
            ]
            queries, truths = [query for query, _ in cases], [right for _, right in cases]
            precisions = [
                [average_precision(right[order]) for order in orders]
                for right, orders in zip(truths, self._search.rankings(queries), strict=True)
            ]
            report[word] = mean_gain(precisions, range(len(cases)))
            if cases:
                report[word] |= self._cut_off(queries, np.array(truths).T, np.array(truths).T)
        return report

    def _cut_off(
        self, queries: Sequence[str], right: np.ndarray, due: np.ndarray
    ) -> dict[str, Any]:
        """Measure the hits with a relevance of 0.5, over all queries at once and as their mean.

        Both arrays are (photos, queries). A hit may be `right`, and only a `due` one is missed.
        """
        if not self._search.is_calibrated:
            return {}
        passed = self._search.matches(queries).T
        counted = np.flatnonzero(due.sum(0) >= _MIN_PHOTOS)
        return {
            "recall": percent(passed[due]),
            "precision": percent(right[passed]),
            "mean_recall": percent([passed[due[:, row], row].mean() for row in counted]),
            "mean_precision": percent(
                [right[passed[:, row], row].mean() for row in counted if passed[:, row].any()]
            ),
        }

    def relevance(self) -> dict[str, Any]:
        return self._cut_off(self._names, self._shown, self._areas >= _SMALL)

    def sides(self) -> dict[str, Any]:
        """Measure left and right, on things that are alone in their class and share no column."""
        alone = [
            (photo, name, boxes[0])
            for (photo, name), boxes in sorted(self._boxes.items())
            if len(boxes) == 1 and self._areas[photo, name] >= _PLACEABLE
        ]
        cases = []
        for (photo, a, one), (its_photo, b, other) in combinations(alone, 2):
            if photo == its_photo and (one[2] <= other[0] or other[2] <= one[0]):
                sides = ("left", "right") if one[0] < other[0] else ("right", "left")
                first, second = self._nouns[a], self._nouns[b]
                cases.append((photo, [f"{first} to the {side} of {second}" for side in sides]))
        wins = [
            [right.prefilter_score > wrong.prefilter_score, right.score > wrong.score]
            for right, wrong in self._matches(cases, explain=False)
        ]
        return mean_gain(wins, [photo for photo, _ in cases])

    def boxes(self) -> dict[str, Any]:
        """Measure how often a bare name's box has an IoU of 0.5 with a thing of that class."""
        keys = sorted(self._boxes)
        cases, hits = [(photo, [self._names[name]]) for photo, name in keys], []
        for key, (result,) in zip(keys, self._matches(cases, explain=True), strict=True):
            things, words = result.things, result.alignments or []
            box = things[0].box if things else words[-1].regions[0].box
            hits.append(box is not None and overlaps(np.array([box]), self._boxes[key])[0] >= 0.5)
        large = np.array([self._areas[key] >= _SMALL for key in keys])
        return {"cases": len(keys), "all": percent(hits), "large": percent(np.array(hits)[large])}


def evaluate_things(search: TextSearch, objects: Objects) -> dict[str, Any]:
    evaluation = _Evaluation(search, objects)
    return {
        **evaluation.names(),
        **evaluation.compounds(),
        "left_or_right": evaluation.sides(),
        "bare_names": evaluation.relevance(),
        "boxes": evaluation.boxes(),
    }
