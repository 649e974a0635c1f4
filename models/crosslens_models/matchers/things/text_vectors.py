"""Gets the text tower's vectors for one batch of texts, and passes only what nothing else has."""

from collections.abc import Callable, Iterable, MutableMapping, Sequence

import numpy as np
import torch
from torch import Tensor

from crosslens_models.array_cache import ArrayCache
from crosslens_models.matchers.things.known_texts import KnownTexts
from crosslens_models.matchers.things.phrases import asker
from crosslens_models.matchers.things.sources import Source

Recent = MutableMapping[tuple[str, str], np.ndarray]  # Earlier batches' phrases, by their asker.


class TextVectors:
    """Every text that it takes is normalised."""

    def __init__(
        self,
        tower: Callable[[list[str]], list[np.ndarray]],
        known: KnownTexts | None,
        recent: Recent,
        cache: ArrayCache | None,
        device: torch.device,
    ) -> None:
        self._tower, self._known, self._recent, self._device = tower, known, recent, device
        self._cache: ArrayCache | dict[str, np.ndarray] = {} if cache is None else cache
        self._fetched: dict[str, np.ndarray] = {}

    def is_known(self, text: str) -> bool:
        return self._known is not None and text in self._known

    def fetch(self, phrases: Iterable[str], wholes: Iterable[str] = ()) -> None:
        """Pass what is missing, in one batch. `wholes` pass even if known, and aren't kept."""
        keys = {phrase: (asker.get(), phrase) for phrase in phrases if not self.is_known(phrase)}
        self._fetched |= {
            text: self._recent[key] for text, key in keys.items() if key in self._recent
        }
        wanted = [text for text in dict.fromkeys([*wholes, *keys]) if text not in self._fetched]
        if missing := [text for text in wanted if text not in self._cache]:
            for text, vector in zip(missing, self._tower(missing), strict=True):
                self._cache[text] = vector
        self._fetched |= {text: np.array(self._cache[text]) for text in wanted}
        self._recent.update({key: self._fetched[phrase] for phrase, key in keys.items()})

    def of_tower(self, text: str) -> Tensor:
        """Return the vector of a text that was fetched."""
        return torch.from_numpy(self._fetched[text]).to(self._device).float()

    def estimate(self, source: Source) -> Tensor:
        """Return the vector from a source whose text is known or was fetched."""
        known, text = self._known, source.text
        vector = known.vector(text) if known and text in known else self.of_tower(text)
        for modifier in reversed(source.modifiers):
            assert known
            vector = known.modified(modifier, vector)
        return vector

    def of_sources(self, sources: Sequence[Source]) -> Tensor:
        self.fetch(source.text for source in sources)
        return torch.stack(list(map(self.estimate, sources)))

    def __call__(self, phrases: list[str]) -> Tensor:
        return self.of_sources(list(map(Source, phrases)))
