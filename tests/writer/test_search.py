"""The search and the token tree, over a model small enough to work out by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutline.writer.context import LanguageModel, prompted, read_together
from cutline.writer.decoder import HEAD_WIDTH, Shape
from cutline.writer.search import BeamSearch, search_together

SHAPE = Shape(width=128, layers=2, kv_heads=1, mlp_width=8, span=(-1, 1))
WORDS = "start", ".", "a", "red", "blue", "kite", "flies", "rare"
NEXT = {
    "start": {"a": 1},
    "a": {"red": 0.6, "blue": 0.3, "kite": 0.1},
    "red": {"kite": 1},
    "blue": {"kite": 1},
    "kite": {".": 0.3, "flies": 0.7},
    "flies": {".": 1},
    "rare": {"kite": 1},
}
LOGITS = np.log([[NEXT.get(word, {}).get(other, 1e-5) for other in WORDS] for word in WORDS])
EMBEDDINGS = np.arange(len(WORDS), dtype=np.float32)[:, None].repeat(SHAPE.width, 1)


class Bigrams:
    """Its first check is the sum of all tokens that a token may see, read through the cache."""

    def __init__(self):
        self.tokens_read = self.passes = 0

    def __call__(self, x, cos, sin, bias, rows, *past):
        tokens = x[:, :, 0]
        self.tokens_read += np.count_nonzero(tokens)
        self.passes += 1
        keys = np.concatenate([past[0][:, 0, :, 0], tokens], 1)
        seen = np.einsum("btk,bk->bt", bias[:, 0, :: SHAPE.group] == 0, keys)
        shape = len(x), 2 * SHAPE.layers * SHAPE.kv_heads, x.shape[1], HEAD_WIDTH
        found = LOGITS[tokens.astype(int)], np.stack([seen, cos[:, :, 0, 0]], 2)
        wanted = [np.take_along_axis(each, rows[..., None], 1) for each in found]
        return np.broadcast_to(tokens[:, None, :, None], shape), *wanted


class Table:
    vocabulary, stop, barred, most_tokens = np.arange(len(WORDS)), 1, (), 24

    def tokens(self, text):
        return tuple(WORDS.index(word) if word in WORDS else 99 for word in text.split())

    def text(self, tokens):
        return " ".join(WORDS[token] for token in tokens if token != self.stop)

    def embedded(self, tokens):
        return EMBEDDINGS[tokens]

    def logits(self, texts, outputs):
        return outputs


def context(model=None, prompt=(7, 7, 0)):
    language_model = LanguageModel(model or Bigrams(), SHAPE, room=176)
    return prompted(language_model, [Table()], [EMBEDDINGS[list(prompt)]])[0]


def written(beams=3, **asked):
    [found] = search_together([BeamSearch(context(), beams, **asked)])
    return {text: np.exp(logprob) for text, logprob in found.items()}


def test_sentences_come_likeliest_first_with_their_shorter_forms():
    found = written()
    assert list(found)[:3] == ["a red kite flies", "a blue kite flies", "a red kite"]
    assert found["a red kite flies"] == pytest.approx(0.42, rel=1e-3)
    assert "a red" not in found


def test_one_beam_follows_one_path():
    assert list(written(beams=1)) == ["a red kite flies", "a red kite"]


def test_a_reward_for_length_changes_the_order_and_not_the_probabilities():
    plain, longer = written(), written(length_nats=2)
    assert list(plain).index("a red kite") < list(plain).index("a kite flies")
    assert list(longer).index("a blue kite flies") < list(longer).index("a red kite")
    assert longer["a red kite"] == pytest.approx(plain["a red kite"])
    assert next(iter(written(length_nats=-2))) in ("a kite", "a red kite")


def test_no_draft_passes_the_length_limit():
    assert max(len(text.split()) for text in written(max_words=3)) == 3


def test_a_banned_token_is_never_written():
    assert next(iter(written(ban=["red"]))) == "a blue kite flies"
    found = written(ban=["blue kite flies"])
    assert {"a red kite flies", "a blue kite"} <= set(found) and "a blue kite flies" not in found


def test_a_required_phrase_is_said_however_unlikely():
    found = written(require=["rare kite"])
    assert found and all("rare kite" in text for text in found)


@given(
    st.lists(st.lists(st.lists(st.integers(1, 7), max_size=12).map(tuple), max_size=5), max_size=6)
)
def test_a_token_sees_the_prompt_and_its_own_text_and_is_read_once(passes):
    tree = context(model := Bigrams())
    for texts in passes:
        read_together({tree: texts})
    starts = {text[:size] for texts in passes for text in texts for size in range(1, len(text) + 1)}
    assert model.tokens_read == 2 + len(starts)
    for text in starts:
        assert tree[text].checks == pytest.approx([14 + sum(text), np.cos(2 + len(text))], abs=1e-5)


@given(st.lists(st.sets(st.integers(0, 2), min_size=1), min_size=1, max_size=70))
def test_pictures_that_share_passes_keep_their_own_caches(companies):
    model = Bigrams()
    trees = [context(model, [picture + 1, 0]) for picture in range(3)]
    lengths = [0, 0, 0]
    for company in companies:
        for picture in company:
            lengths[picture] += 1
        read_together({trees[p]: [(t,) * lengths[p] for t in (p + 1, 6, 7)] for p in company})
        for p in company:
            assert trees[p][(p + 1,) * lengths[p]].checks[0] == (p + 1) * (lengths[p] + 1)
    if len(companies) < 50:  # until a cache has to grow
        assert model.passes == 3 + len(companies)
