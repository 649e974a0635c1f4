"""Compares the scores that a busy server gives with those of single searches."""

import io
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from itertools import product
from typing import Any

import httpx
import numpy as np
from PIL import Image

from benchmarks.shared import per_second

_TOLERANCE, _UPLOADERS, _SEARCHERS = 1e-3, 8, 16
_LEAST_TOLD_APART = 0.9  # Where texts score more alike than this, a race could hide.
_SYLLABLES = ["zor", "quib", "vex", "plon", "dwim", "krel"]


def with_unknown_words(sentences: Sequence[str]) -> list[str]:
    """Add each sentence again with a made-up word, since known words may need no tower."""
    words = map("".join, product(_SYLLABLES, repeat=4))
    unique = list(dict.fromkeys(sentences))
    return [*(f"a {word} and {text}" for word, text in zip(words, unique, strict=False)), *unique]


def _scores(http: httpx.Client, text: str, count: int) -> list[float]:
    answer = http.post("/v1/search/text", json={"query": text, "k": count}).raise_for_status()
    return [hit["score"] for hit in sorted(answer.json()["results"], key=lambda hit: hit["id"])]


def check_races(
    serve: Callable[[], AbstractContextManager[httpx.Client]],
    pictures: Sequence[Image.Image],
    sentences: Sequence[str],
) -> dict[str, Any]:
    """Each call of `serve` starts a new server on the same data, which is empty at first."""
    texts, at_once = with_unknown_words(sentences), dict[str, list[float]]()
    with serve() as http:

        def upload(picture: Image.Image) -> None:
            picture.save(file := io.BytesIO(), "JPEG")
            http.post("/v1/images", files={"file": file.getvalue()}).raise_for_status()

        def search(text: str) -> None:
            at_once[text] = _scores(http, text, len(pictures))

        uploads = per_second(upload, pictures, _UPLOADERS)
        searches = per_second(search, texts, _SEARCHERS)
    # The first server would answer from its caches, and so repeat whatever a race had left there.
    with serve() as http:
        alone = np.array([_scores(http, text, len(pictures)) for text in texts])
    differences = np.abs(np.array([at_once[text] for text in texts]) - alone).max(1)
    wrong = [text for text, gap in zip(texts, differences, strict=True) if not gap < _TOLERANCE]
    between_texts = np.abs(alone[:, None] - alone).max(2)[np.triu_indices(len(texts), 1)]
    told_apart = float(np.mean(between_texts >= _TOLERANCE))
    return {
        "agrees": not wrong and told_apart >= _LEAST_TOLD_APART,
        "texts_that_differ": wrong,
        "largest_score_difference": float(differences.max()),
        "share_of_texts_told_apart": round(told_apart, 3),
        "uploads_a_second": round(uploads, 1),
        "searches_a_second": round(searches, 1),
    }
