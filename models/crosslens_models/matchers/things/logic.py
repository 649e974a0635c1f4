"""Joins the probabilities of a sentence's things, as pure functions of tensors.

A text's rows are its description and then its things. Leading dimensions broadcast.
"""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from crosslens_models.language.parsed_query import Direction, ParsedQuery

# Where a direction points, with y downwards.
_STEPS = {"left": (-1, 0), "right": (1, 0), "above": (0, -1), "below": (0, 1)}
# In a caption, "on top of a field" and "over the water" are often loosely meant.
_VERTICAL_WEIGHT = 0.15
_SHARPNESS, _KNOWN_SHARPNESS, _MIN_PROBABILITY = 20.0, 60.0, 0.02


def logic_arrays(parsed_queries: Sequence[ParsedQuery | None]) -> dict[str, np.ndarray]:
    """Return the arrays that the functions below take, for each text, padded with zeros."""
    queries = [parsed or ParsedQuery("") for parsed in parsed_queries]
    count, rows = len(queries), 1 + max(len(parsed.things) for parsed in queries)
    relations = max(len(parsed.relations) for parsed in queries)
    members, unwanted = np.zeros((count, rows, rows), bool), np.zeros((count, rows), bool)
    ends = np.zeros((count, relations, 2, rows), np.float32)
    steps = np.zeros((count, relations, 3), np.float32)
    for text, parsed in enumerate(queries):
        for row, thing in enumerate(parsed.things, 1):
            members[text, 1 + thing.group, row] = thing.wanted and thing.is_visible
            unwanted[text, row] = not thing.wanted and thing.is_visible
        for n, relation in enumerate(parsed.relations):
            ends[text, n, 0, 1 + relation.subject] = 1
            ends[text, n, 1, 0 if relation.other is None else 1 + relation.other] = 1
            is_strict = parsed.is_list or relation.direction in ("left", "right")
            related = (parsed.things[end] for end in relation.ends)
            if all(thing.is_visible for thing in related):  # No region is known to show a name.
                steps[text, n] = *_STEPS[relation.direction], 1 if is_strict else _VERTICAL_WEIGHT
    arrays = {"members": members, "unwanted": unwanted, "ends": ends, "steps": steps}
    return {**arrays, "is_list": np.array([parsed.is_list for parsed in queries])}


def logits_of(log_probabilities: Tensor) -> Tensor:
    return log_probabilities - (-log_probabilities.expm1()).clamp_min(1e-12).log()


def all_present(logits: Tensor, members: Tensor) -> Tensor:
    """Return the log probability that a thing of each group is present.

    Logits (..., rows), and members (..., groups, rows) -> (...).

    >>> either = torch.tensor([[True, True]])
    >>> round(all_present(torch.tensor([9.0, -9.0]), either).exp().item(), 2)
    1.0
    """
    group_logits = torch.where(members, logits[..., None, :], -1e4).logsumexp(-1)
    return (F.logsigmoid(group_logits) * members.any(-1)).sum(-1)


def all_absent(logits: Tensor, unwanted: Tensor) -> Tensor:
    return (F.logsigmoid(-logits) * unwanted).sum(-1)


def all_in_place(places: Tensor, centres: Tensor, ends: Tensor, steps: Tensor) -> Tensor:
    """Return the log probability that every relation holds.

    `places` (..., rows, regions) is the probability that a row's thing is each region. `centres`
    (..., regions, 2) are the regions'. `ends` (..., relations, 2, rows) picks the subject's row and
    the other thing's. `steps` (..., relations, 3) has the direction, and the relation's weight.
    """
    subject, other = (ends @ places[..., None, :, :]).unbind(-2)
    along = steps[..., :2] @ centres.mT
    holds = (_SHARPNESS * (along[..., :, None] - along[..., None, :])).sigmoid()
    probability = (subject[..., :, None] * holds * other[..., None, :]).sum((-1, -2))
    return ((_MIN_PROBABILITY + (1 - _MIN_PROBABILITY) * probability).log() * steps[..., 2]).sum(-1)


def lies_towards(direction: Direction, box: Sequence[float], other: Sequence[float]) -> float:
    """Return the probability of a relation between two known boxes.

    >>> round(lies_towards("left", (0.1, 0, 0.2, 1), (0.3, 0, 0.4, 1)), 2)
    1.0
    """
    apart = np.subtract(box, other).reshape(2, 2).mean(0) @ _STEPS[direction]
    return float(1 / (1 + np.exp(-_KNOWN_SHARPNESS * apart)))


def binding(attention: Tensor, attributes: Tensor, wanted: Tensor) -> Tensor:
    """Return how much better each attribute fits its own thing than all the `wanted` things.

    Both are (..., rows, regions). That a photo has red and blue at all cancels, so this tells
    "a red shirt and a blue hat" from the reverse, and says little about anything else.
    """
    wanted = wanted[..., None]
    average = (attention * wanted).sum(-2, True) / wanted.sum(-2, True).clamp_min(1)
    return ((attention - average) * attributes * wanted).sum((-1, -2))
