"""Judges relations such as "Ana left of Tom" by the boxes of the faces that were named."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from crosslens.search.labels import Evidence
from crosslens_models.language.parsed_query import ParsedQuery
from crosslens_models.matchers.things.logic import lies_towards

Box = Sequence[float]
_UNKNOWN = 0.4  # A person with no box may be on either side, which is no match to rely on.
_WHOLE = 0, 0, 1, 1


def relations_by_faces(
    parsed: ParsedQuery,
    evidence: Sequence[Evidence],
    by_regions: np.ndarray,
    seen_boxes: Callable[[int], Sequence[Box]],
) -> np.ndarray:
    """Return, for each image, the probability that the relations hold.

    The regions can't place a name. `seen_boxes(row)` gives the box of each thing that they can.
    """
    ends = {end for each in parsed.relations for end in each.ends}
    related = [(n, thing) for n, thing in enumerate(parsed.things) if n in ends]
    probabilities = by_regions.copy()
    for row, found in enumerate(evidence):
        boxes: dict[int | None, Sequence[Box]] = {None: [_WHOLE]}
        boxes |= {n: found.faces[n] for n, _ in related if found.faces and found.faces[n]}
        if any(n not in boxes and not thing.is_visible for n, thing in related):
            probabilities[row] = _UNKNOWN
        elif len(boxes) > 1:
            if unplaced := [n for n, _ in related if n not in boxes]:
                seen = seen_boxes(row)
                boxes |= {n: [seen[n]] for n in unplaced}
            probabilities[row] = np.prod(
                [
                    max(
                        lies_towards(each.direction, *pair)
                        for pair in product(boxes[each.subject], boxes[each.other])
                    )
                    for each in parsed.relations
                ]
            )
    return probabilities
