"""What the text encoders that build on SigLIP's text tower have in common."""

from collections.abc import Callable, Sequence

import numpy as np
import regex

from crosslens_models.backbones import siglip
from crosslens_models.backbones.runtime import Runtime
from crosslens_models.hub import HubModel
from crosslens_models.parts import Config, TextEncoder, Tokens
from crosslens_models.text import normalise

# A token that starts a word: after a space, a punctuation mark, or in a script without spaces.
_WORD_START = regex.compile(r"[\s\p{P}\p{S}\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]")


class SiglipTextEncoder(TextEncoder):
    is_on_siglip = True

    def __init__(self, config: Config, runtime: Runtime, source: HubModel) -> None:
        super().__init__(config, runtime)
        self._source = source
        self.backend, self.precision = runtime.choice(source)

    @property
    def tower(self) -> siglip.TextTower:
        return siglip.text_tower(self._source, self.runtime)

    def tokenize(self, text: str) -> Tokens:
        normal = normalise(text)
        pieces = self.tower.tokenize(normal.text)
        words: list[tuple[int, int]] = []
        word_of_token = []
        for start, end in pieces.spans:
            is_same_character = bool(words) and start < words[-1][1]
            is_only_a_space = bool(words) and normal.text[slice(*words[-1])] == " "
            starts_word = not words or _WORD_START.match(normal.text[start])
            follows_a_mark = start > 0 and _WORD_START.match(normal.text[start - 1])
            if is_same_character or is_only_a_space or not (starts_word or follows_a_mark):
                words[-1] = (words[-1][0], end)
            else:
                words.append((start, end))
            word_of_token.append(len(words) - 1)
        spans = [normal.original_span(*word) for word in words]
        truncated = words[-1][1] < len(normal.text)
        return Tokens(normal.text, pieces.ids, spans, truncated, word_of_token)

    def sentence_vectors(self, normal: Sequence[str]) -> list[np.ndarray]:
        return list(self.tower.encode(normal).half().cpu().numpy())

    def frozen(self) -> tuple[str, Callable[[Sequence[Tokens]], list[np.ndarray]]]:
        name = f"sentences-{self._source.tag}-{self.backend}-{self.precision}"
        return name, lambda texts: self.sentence_vectors([tokens.text for tokens in texts])
