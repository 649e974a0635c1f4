"""A small network that tags each word of a sentence with its role."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crosslens_models.language import doubts
from crosslens_models.language.lexicon import Lexicon
from crosslens_models.language.names import Encode, find_names, set_apart
from crosslens_models.language.parsed_query import ParsedQuery
from crosslens_models.language.tags import TAGS, parse_tags
from crosslens_models.language.words import words_of
from crosslens_models.text import normalise

Embed = Callable[[Sequence[str]], Tensor]  # Words -> (words, width).
LEARNED_WORDS = 1500  # The first so many English words also have a learned embedding.
MAX_WORDS = 64  # The tower reads no further.


class TagNetwork(nn.Module):
    """Its input is the text tower's token embeddings, so it also tags words that it never saw."""

    def __init__(self, learned_rows: int, embedding_width: int, hidden: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(0.1)
        self.project = nn.Linear(embedding_width, hidden)
        # Stored bundles fix the name of this embedding.
        self.own = nn.Embedding(learned_rows + 1, hidden, padding_idx=learned_rows)
        self.rnn = nn.LSTM(hidden, hidden, 2, batch_first=True, bidirectional=True)
        self.out = nn.Linear(3 * hidden, len(TAGS))

    def forward(self, embeddings: Tensor, rows: Tensor) -> Tensor:
        """Sentences of one length (batch, words, width) -> logits (batch, words, tags)."""
        projected = self.project(F.layer_norm(embeddings, embeddings.shape[-1:]))
        words = self.dropout(F.layer_norm(projected, projected.shape[-1:]) + self.own(rows))
        return self.out(self.dropout(torch.cat([self.rnn(words)[0], words], -1)))

    def tag(self, embeddings: Tensor, rows: Sequence[int]) -> tuple[list[str], Tensor]:
        """Return one sentence's likeliest tags, and the probabilities (words, tags)."""
        device = self.out.weight.device
        logits = self(embeddings[None].to(device), torch.tensor([rows], device=device))[0].cpu()
        return [TAGS[tag] for tag in logits.argmax(-1).tolist()], logits.softmax(-1)


class Tagger(TagNetwork):
    """Parses English."""

    def __init__(self, english: Sequence[str], embedding_width: int, hidden: int) -> None:
        super().__init__(LEARNED_WORDS, embedding_width, hidden)
        self._rows = {word: min(row, LEARNED_WORDS) for row, word in enumerate(english)}

    def rows(self, words: Sequence[str]) -> list[int]:
        return [self._rows.get(word, LEARNED_WORDS) for word in words]

    def is_english(self, words: Sequence[str]) -> bool:
        """Short words don't count, since "no", "a" and "in" belong to many languages."""
        parts = (part for word in words for part in word.split("-"))
        evidence = [part for part in parts if len(part) > 2 or not part.isascii()]
        return 2 * sum(word in self._rows for word in evidence) >= len(evidence)

    def is_countable(self, word: str) -> bool:
        """Whether captions often count it, as they do cars and not milk."""
        return min(self.rows([f"{word}s", f"{word}es"])) < LEARNED_WORDS

    @torch.no_grad()
    def parse(
        self, text: str, embed: Embed, lexicon: Lexicon | None = None, encode: Encode | None = None
    ) -> ParsedQuery:
        """Parse a text. One that is too long, foreign or in doubt is read as a whole.

        With a lexicon, fixed phrases stay in one piece. With the tower too, names are found.
        """
        words = words_of(normalise(text))
        spellings = [word.text for word in words]
        if len(words) > MAX_WORDS:
            return ParsedQuery(text)
        tags, probabilities = self.tag(embed(spellings), self.rows(spellings))

        names: list[range] = []
        if lexicon:
            tags = doubts.join_fixed_phrases(spellings, tags, lexicon)
            names = find_names(spellings, tags, lexicon, encode) if encode else []
        named = {at for name in names for at in name}
        others = [word for at, word in enumerate(spellings) if at not in named]
        if not (self.is_english(others) or (lexicon and lexicon.is_english(others))):
            tags = ["plain"] * len(words)
        elif doubts.has_false_denial(spellings, tags, probabilities, self.is_countable) or (
            not names and doubts.has_false_split(spellings, tags, probabilities, lexicon)
        ):
            tags = doubts.as_a_whole(spellings, tags)
        return parse_tags(words, set_apart(names, tags), text, named)
