"""Joins the chances of a sentence's things, as pure functions of tensors.

A text's rows are its description and then its things. Leading dimensions broadcast.
"""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from crosslens_models.language.parsed_query import ParsedQuery

# Where a direction points, with y downwards.
_STEPS = {"left": (-1, 0), "right": (1, 0), "above": (0, -1), "below": (0, 1)}
# In a caption, "on top of a field" and "over the water" are often loosely meant.
_STRICTNESS_OF_UP_AND_DOWN = 0.3
_SHARPNESS, _DOUBT = 20.0, 0.02


def logic_arrays(parsed_queries: Sequence[ParsedQuery | None]) -> dict[str, np.ndarray]:
    """What the functions below take, for each text, padded with zeros."""
    known = [own or ParsedQuery("") for own in parsed_queries]
    rows = 1 + max(len(own.things) for own in known)
    relations = max(len(own.relations) for own in known)
    members, unwanted = np.zeros((len(known), rows, rows), bool), np.zeros((len(known), rows), bool)
    ends = np.zeros((len(known), relations, 2, rows), np.float32)
    steps = np.zeros((len(known), relations, 3), np.float32)
    for text, parsed in enumerate(known):
        for row, thing in enumerate(parsed.things, 1):
            members[text, 1 + thing.group, row] = thing.wanted
            unwanted[text, row] = not thing.wanted
        for at, own in enumerate(parsed.relations):
            ends[text, at, 0, 1 + own.subject] = 1
            ends[text, at, 1, 0 if own.other is None else 1 + own.other] = 1
            is_strict = parsed.is_list or own.direction in ("left", "right")
            steps[text, at] = *_STEPS[own.direction], is_strict or _STRICTNESS_OF_UP_AND_DOWN
    is_list = np.array([own.is_list for own in known])
    return {
        "members": members,
        "unwanted": unwanted,
        "ends": ends,
        "steps": steps,
        "is_list": is_list,
    }


def all_present(logits: Tensor, members: Tensor) -> Tensor:
    """The log of the chance that each group has a thing there.

    Logits (..., rows), and members (..., groups, rows) -> (...).

    >>> either = torch.tensor([[True, True]])
    >>> round(all_present(torch.tensor([9.0, -9.0]), either).exp().item(), 2)
    1.0
    """
    of_groups = torch.where(members, logits[..., None, :], -1e4).logsumexp(-1)
    return (F.logsigmoid(of_groups) * members.any(-1)).sum(-1)


def all_absent(logits: Tensor, unwanted: Tensor) -> Tensor:
    return (F.logsigmoid(-logits) * unwanted).sum(-1)


def all_in_place(places: Tensor, centres: Tensor, ends: Tensor, steps: Tensor) -> Tensor:
    """The log of the chance that every relation holds.

    `places` (..., rows, regions) is the chance that a row's thing is each region, whose `centres`
    are (..., regions, 2). `ends` (..., relations, 2, rows) picks the subject's and the other's row.
    `steps` (..., relations, 3) has the direction, and how much the relation counts.
    """
    subject, other = (ends @ places[..., None, :, :]).unbind(-2)
    along = steps[..., :2] @ centres.mT
    holds = (_SHARPNESS * (along[..., :, None] - along[..., None, :])).sigmoid()
    chance = (subject[..., :, None] * holds * other[..., None, :]).sum((-1, -2))
    return ((_DOUBT + (1 - _DOUBT) * chance).log() * steps[..., 2]).sum(-1)


def binding(attention: Tensor, attributes: Tensor, wanted: Tensor) -> Tensor:
    """How much more each attribute is on its own thing than on all the `wanted` things.

    Both are (..., rows, regions). That a photo has red and blue at all cancels, so this tells
    "a red shirt and a blue hat" from the reverse, and says little about anything else.
    """
    wanted = wanted[..., None]
    at_large = (attention * wanted).sum(-2, True) / wanted.sum(-2, True).clamp_min(1)
    return ((attention - at_large) * attributes * wanted).sum((-1, -2))
