"""One picture's prompt, all that the language model has read after it, and how it rates a text."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain
from typing import NamedTuple, Protocol

import numpy as np

from cutline.encoders import batches
from cutline.probability import log_softmax
from cutline.runtime.ops import Compiled, Input, Network, Ops, Tensor
from cutline.writer import decoder
from cutline.writer.decoder import HEAD_WIDTH, Layer, Shape

Tokens = tuple[int, ...]
_MORE_ROOM = 64  # tokens in a cache; each new shape costs the runtime time
# A pass is padded to a multiple of so many tokens. Then pictures' passes are alike and can be
# joined, and the runtime, which keeps megabytes for each shape, meets few.
_ROWS = 4
_PRESENT_TOGETHER = 8  # keys and values in one output
_MOST_JOINED_ROWS = 128  # more would take memory, and save no time

# Logits that are read from each token's state. The first says that the token's word is false. The
# others speak at a sentence's end: it is true; its subject is wrong; if true, it is particular.
CHECKS = "false", "true", "wrong", "particular"
CHECKS_BIAS = -2.5, 0.0, -3.0, 1.0  # before training


class KvCache(NamedTuple):
    """One picture's. Those of pictures that are read in step share an array, and so one thread."""

    shared: np.ndarray  # [2 * layers, pictures, kv_heads, room, 64]
    order: list[int]  # whose cache lies at each place in `shared`
    number: int

    @property
    def place(self) -> int:
        return self.order.index(self.number)

    @property
    def array(self) -> np.ndarray:
        """[2 * layers, kv_heads, room, 64], until the next `side_by_side`."""
        return self.shared[:, self.place]

    @property
    def room(self) -> int:
        return self.shared.shape[3]


def empty_caches(shape: Shape, count: int, room: int) -> list[KvCache]:
    shared = np.zeros((2 * shape.layers, count, shape.kv_heads, room, HEAD_WIDTH), np.float32)
    order = list(range(count))
    return [KvCache(shared, order, number) for number in range(count)]


def side_by_side(caches: Sequence[KvCache]) -> tuple[np.ndarray, list[int]]:
    """These caches as [2 * layers, caches, kv_heads, room, 64], and the place of each in that.

    Where others lie between them, they change places with those.
    """
    shared, order, _ = caches[0]
    if any(cache.shared is not shared for cache in caches):
        return np.stack([cache.array for cache in caches], 1), list(range(len(caches)))
    places = {cache.place for cache in caches}
    run = range(min(places), min(places) + len(caches))
    for gap, beyond in zip(set(run) - places, places - set(run), strict=True):
        order[gap], order[beyond] = order[beyond], order[gap]
        for layer in shared:  # one at a time, to stay in the processor's cache
            layer[[gap, beyond]] = layer[[beyond, gap]]
    return shared[:, run.start : run.stop], [cache.place - run.start for cache in caches]


def inputs(shape: Shape) -> tuple[Input, ...]:
    """Embeddings, their rotations, the mask, the rows whose states are wanted, and the cache."""
    return (
        Input((-1, -1, shape.width)),
        *[Input((-1, -1, 1, HEAD_WIDTH))] * 2,
        Input((-1, 1, -1, -1)),
        Input((-1, -1), "int32"),
        *[Input((-1, shape.kv_heads, -1, HEAD_WIDTH))] * (2 * shape.layers),
    )


def network(
    shape: Shape,
    layers: Callable[[int], Layer],
    heads: Callable[[Ops, Tensor], tuple[Tensor, Tensor]],
    turn: np.ndarray | None = None,
) -> Network:
    """A decoder over `inputs`. `heads` make the token table's outputs and the checks of a state.

    The embeddings are first rotated by `turn`, for layers that were rotated likewise.
    """

    def run(
        ops: Ops, x: Tensor, cos: Tensor, sin: Tensor, bias: Tensor, rows: Tensor, *past: Tensor
    ) -> list[Tensor]:
        x = x if turn is None else ops.matmul(x, ops.constant(turn))
        states, present = decoder.decode(ops, shape, layers, x, (cos, sin), bias, past)
        # OpenVINO works out its outputs in order. So these come first and in parts, or every
        # layer's buffers would be held to the end: 60 MB for each core.
        parts = [ops.concat(some, 1) for some in batches(present, _PRESENT_TOGETHER)]
        return [*parts, *heads(ops, ops.take(states, rows))]

    return run


class LanguageModel(NamedTuple):
    run: Compiled  # a `network`
    shape: Shape
    room: int  # tokens in a cache at first: enough for most pictures


class TokenTable(Protocol):
    """How a writer spells, reads and predicts tokens. It may depend on the picture."""

    vocabulary: np.ndarray  # the tokens that may be written, rising
    stop: int  # the token that ends a draft
    barred: Tokens  # those of the vocabulary that are no text
    most_tokens: int  # in a draft

    def tokens(self, text: str) -> Tokens: ...

    def by_word(self, sentence: str) -> list[Tokens]:
        """The tokens of each word between spaces. The very last is the sentence's ending."""

    def text(self, tokens: Tokens) -> str: ...

    def embedded(self, tokens: np.ndarray) -> np.ndarray: ...

    def logits(self, texts: Sequence[Tokens], outputs: np.ndarray) -> np.ndarray:
        """[texts, vocabulary], from what the network made of each text."""


class State(NamedTuple):
    """What the model makes of the prompt and some tokens after it."""

    slots: tuple[int, ...]  # where the cache holds those tokens
    logprobs: np.ndarray  # of the next token: [vocabulary]
    checks: np.ndarray  # logits, in the order of `CHECKS`


class _Pass(NamedTuple):
    """What one picture asks of the model."""

    context: "Context"
    texts: dict[Tokens, tuple[int, ...]]  # those whose states are wanted, and their slots
    x: np.ndarray  # [tokens, width]
    positions: np.ndarray  # [tokens]
    visible: np.ndarray  # bool [tokens, the cache's room + tokens]
    rows: np.ndarray  # the tokens whose states are wanted
    kept: int  # how many of the tokens are no padding


class Context:
    """Texts form a tree after the prompt, so a beginning that several share is read once.

    The tree lies in one key-value cache, and a mask lets each token see only its own ancestors.
    """

    def __init__(
        self, model: LanguageModel, table: TokenTable, prompt_size: int, cache: KvCache
    ) -> None:
        self.model, self.table, self._prompt_size = model, table, prompt_size
        self.cache, self._used = cache, 0
        self._states: dict[Tokens, State] = {}

    def __getitem__(self, text: Tokens) -> State:
        return self._states[text]

    def logprob(self, text: Tokens, token: int) -> float:
        """Of a token after a known text. One outside the vocabulary counts as the least likely."""
        vocabulary, logprobs = self.table.vocabulary, self[text].logprobs
        at = vocabulary.searchsorted(token)
        known = at < len(vocabulary) and vocabulary[at] == token
        return float(logprobs[at] if known else logprobs.min())

    def pass_for(self, texts: Iterable[Tokens]) -> _Pass:
        new: dict[Tokens, tuple[int, ...]] = {}
        for text in texts:
            known = next(size for size in range(len(text), -1, -1) if text[:size] in self._states)
            new |= {text[: size + 1]: () for size in range(known, len(text))}
        room, used, size = self.cache.room, self._used, len(new) + -len(new) % _ROWS
        tokens, positions = np.zeros((2, size), int)
        visible = np.zeros((size, room + size), bool)
        visible[:, : self._prompt_size] = True
        for row, text in enumerate(new):
            before = new[text[:-1]] if text[:-1] in new else self[text[:-1]].slots
            new[text] = (*before, used + row)
            visible[row, [slot if slot < used else slot - used + room for slot in new[text]]] = True
            tokens[row], positions[row] = text[-1], self._prompt_size + len(text) - 1
        x = self.table.embedded(tokens)
        return _Pass(self, new, x, positions, visible, np.arange(size), len(new))

    def keep(
        self, done: _Pass, outputs: np.ndarray, checks: np.ndarray, present: np.ndarray
    ) -> None:
        start, self._used = self._used, self._used + done.kept
        if (lacking := self._used - self.cache.room) > 0:
            before, room = self.cache.array, self.cache.room + lacking + -lacking % _MORE_ROOM
            [self.cache] = empty_caches(self.model.shape, 1, room)
            self.cache.array[:, :, :start] = before[:, :, :start]
        array = self.cache.array
        present = present.reshape(*array.shape[:2], -1, HEAD_WIDTH)
        array[:, :, start : self._used] = present[:, :, : done.kept]
        logits = self.table.logits(list(done.texts), outputs[: len(done.texts)])
        states = map(State, done.texts.values(), log_softmax(logits), checks)
        self._states.update(zip(done.texts, states, strict=True))


def prompted(
    model: LanguageModel, tables: Sequence[TokenTable], prompts: Sequence[np.ndarray]
) -> list[Context]:
    """A context for each embedded prompt, [tokens, width]. They must stay in one thread."""
    contexts, passes = [], []
    caches = empty_caches(model.shape, len(prompts), model.room)
    for table, prompt, cache in zip(tables, prompts, caches, strict=True):
        size = len(prompt)
        contexts.append(context := Context(model, table, size, cache))
        x = np.pad(prompt, ((0, -size % _ROWS), (0, 0)))
        visible = np.hstack([np.zeros((len(x), 1), bool), np.tri(len(x), dtype=bool)])
        last = np.array([size - 1])
        passes.append(_Pass(context, {(): ()}, x, np.arange(len(x)), visible, last, size))
    for alike in _joined(passes):
        _run(alike, empty_caches(model.shape, len(alike), 1)[0].shared)
    return contexts


def read_together(wanted: Mapping[Context, Iterable[Tokens]]) -> None:
    """Make the state of each text and of all its beginnings known, in one pass for each picture.

    Pictures share the reading of the weights, which is most of a short pass.
    """
    passes = (context.pass_for(texts) for context, texts in wanted.items())
    for alike in _joined(asked for asked in passes if asked.kept):
        past, places = side_by_side([asked.context.cache for asked in alike])
        _run([alike[at] for at in np.argsort(places)], past)


def _joined(passes: Iterable[_Pass]) -> Iterator[list[_Pass]]:
    """Only passes of one shape, so that each picture's numbers are what they would be alone."""
    by_shape = defaultdict(list)
    for asked in passes:
        by_shape[asked.visible.shape].append(asked)
    for (rows, _), alike in by_shape.items():
        yield from batches(alike, max(_MOST_JOINED_ROWS // rows, 1))


def _run(passes: Sequence[_Pass], past: np.ndarray) -> None:
    contexts, _, x, positions, visible, rows, _ = zip(*passes, strict=True)
    model = contexts[0].model
    *present, outputs, checks = model.run(
        np.stack(x),
        *decoder.rope(np.stack(positions)),
        decoder.attention_bias(model.shape, np.stack(visible)),
        np.array(rows, np.int32),
        *past,
    )
    for done, *found in zip(passes, outputs, checks, np.concatenate(present, 1), strict=True):
        done.context.keep(done, *found)


class Checked(NamedTuple):
    """What a writer makes of a sentence, whoever wrote it. A word is what lies between spaces."""

    words: list[str]
    logprobs: np.ndarray  # [words]
    false: np.ndarray  # [words]: the logit that a reader would mark the word as false
    ending: float  # the log-probability of the last token, as a rule the full stop
    verdicts: dict[str, float]  # the logit of each of `CHECKS` at that token
    per_token: float  # the mean log-probability


def checked(context: Context, texts: Sequence[str], after: str = "") -> list[Checked]:
    """Of a text that is more than twice as long as a draft, only the beginning is read."""
    table = context.table
    start, words = table.tokens(after), [table.by_word(text) for text in texts]
    whole = [start + tuple(chain(*each))[: 2 * table.most_tokens] for each in words]
    read_together({context: whole})

    def along(text: str, by_word: list[Tokens], tokens: Tokens) -> Checked:
        places = range(len(start), len(tokens))
        logprobs = [context.logprob(tokens[:at], tokens[at]) for at in places]
        checks = np.array([context[tokens[: at + 1]].checks for at in places])
        end = max(len(places) - 1, 1)
        starts = [at for at in accumulate(map(len, by_word), initial=0) if at < end]
        return Checked(
            text.split()[: len(starts)],
            np.add.reduceat(logprobs[:end], starts),
            np.maximum.reduceat(checks[:end, CHECKS.index("false")], starts),
            logprobs[-1],
            dict(zip(CHECKS, checks[-1].tolist(), strict=True)),
            sum(logprobs) / len(logprobs),
        )

    return list(map(along, texts, words, whole))
