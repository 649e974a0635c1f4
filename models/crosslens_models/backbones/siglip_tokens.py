"""SigLIP 2's tokens, by SentencePiece, which loads many times faster than `tokenizer.json` does."""

from typing import NamedTuple

from sentencepiece import SentencePieceProcessor

from crosslens_models.hub import HubModel
from crosslens_models.text import Span


class Pieces(NamedTuple):
    ids: list[int]
    spans: list[Span]  # The bytes of a rare character are several pieces, which share its span.


class SiglipTokenizer:
    def __init__(self, source: HubModel, positions: int) -> None:
        self._model = SentencePieceProcessor(
            model_proto=source.file("tokenizer.model").read_bytes()
        )
        self._positions = positions

    def ids(self, text: str) -> list[int]:
        return self._model.encode(text)[: self._positions - 1]

    def pieces(self, text: str) -> Pieces:
        """As many as fit before the end marker."""
        ids, spans, at, bytes_seen = self.ids(text), [], 0, 0
        for own in ids:
            if self._model.is_byte(own):
                spans.append((at, at + 1))
                bytes_seen = (bytes_seen + 1) % len(text[at].encode())
            else:
                spans.append((at, at + len(self._model.id_to_piece(own))))
            at = at if bytes_seen else spans[-1][1]
        return Pieces(ids, spans)

    def padded(self, text: str) -> list[int]:
        """The tower works in its padding positions too: fewer than all ruin the vector."""
        ids = [*self.ids(text), self._model.eos_id()]
        return ids + [self._model.pad_id()] * (self._positions - len(ids))
