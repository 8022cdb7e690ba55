"""The words that a trained model can write."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from cutline.text.words import join, tokens

END, UNKNOWN = 0, 1  # END also starts a caption
_MARKS = ("<end>", "<unk>")


def plain_tokens(caption: str) -> list[str]:
    """What a model is taught to write: lower case, with punctuation but for the last full stop."""
    return tokens(caption.lower().rstrip(" ."))


@dataclass(frozen=True, eq=False)
class Vocabulary:
    words: tuple[str, ...] = _MARKS

    def extended(self, captions: Iterable[Sequence[str]], min_count: int) -> "Vocabulary":
        """These words, then any other that the captions use often enough, commonest first."""
        counts = Counter(word for caption in captions for word in caption)
        new = (w for w, count in counts.most_common() if count >= min_count and w not in self.ids)
        return Vocabulary((*self.words, *new))

    @cached_property
    def ids(self) -> dict[str, int]:
        return {word.lower(): id for id, word in enumerate(self.words)}

    def encode(self, words: Iterable[str]) -> list[int]:
        return [self.ids.get(word, UNKNOWN) for word in words]

    def decode(self, ids: Iterable[int]) -> str:
        return join(self.words[id] for id in ids)

    def __len__(self) -> int:
        return len(self.words)
