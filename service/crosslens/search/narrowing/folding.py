"""Makes one hit of the files of one shot and, if asked, of a picture's copies."""

from collections.abc import Iterator

import numpy as np
from more_itertools import unique_everseen

from crosslens.search.corpora.protocol import Lookup, Shelf
from crosslens.search.plan import Candidate, Plan


def folded(plan: Plan, hits: Iterator[Candidate], shelf: Shelf) -> Iterator[Candidate]:
    """One hit for each item, which is its best view."""
    hits = unique_everseen((_as_its_photo(own, shelf) for own in hits), lambda own: own.item_pk)
    if plan.collapse_duplicates:
        return unique_everseen(hits, lambda own: shelf.family_of(own.item_pk) or own.item_pk)
    return hits


def _as_its_photo(hit: Candidate, shelf: Shelf) -> Candidate:
    main = shelf.main_of(hit.item_pk)
    return hit._replace(**main._asdict()) if main else hit


def folded_away(plan: Plan, lookup: Lookup, passing: np.ndarray | None) -> np.ndarray:
    """The items that `folded` would leave out, of those that pass or of all."""
    if plan.target != "images":
        return np.empty(0, np.int64)
    pairs = np.array(list(lookup.companions().items()), np.int64).reshape(-1, 2)
    groups = lookup.groups_of_copies() if plan.collapse_duplicates else []
    members = np.array([(pk, at) for at, own in enumerate(groups) for pk in own], np.int64)
    members = members.reshape(-1, 2)
    if passing is not None:
        pairs = pairs[np.isin(pairs, passing).all(1)]
        members = members[np.isin(members[:, 0], passing)]
    return np.concatenate([pairs[:, 0], members[1:, 0][np.diff(members[:, 1]) == 0]])
