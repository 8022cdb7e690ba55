"""The small writer's words, and that the runtime computes what training does."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutline.encoders import Picture, unit
from cutline.text.inflection import plural, singulars
from cutline.text.vocabulary import END, Vocabulary
from cutline.writer.context import checked
from cutline.writer.search import BeamSearch, search_together
from cutline.writer.small import load_small_model
from cutline.writer.words import MOST_TAG_WORDS, Spelling, tag_words

COMMON = Vocabulary().extended([["a", "red", "kite", ",", "T-shirt"]], 1)
TAGS = {"sea anemone": 0.8, "clownfish": 0.6, "axolotl": 0.3, "reef": 0.1}
TEXTS = "An orange axolotl swims, beside two sea anemones.", "An orange car is on a street."


def vector(seed=0):
    model = load_small_model()
    return unit(model.mean + model.spread * np.random.default_rng(seed).standard_normal(768))


def looked(tags=TAGS, device="cpu"):
    return load_small_model().on(device).look([Picture(vector())], [tags])[0]


@pytest.mark.parametrize(
    "pair", ["dog dogs", "box boxes", "berry berries", "day days", "wolf wolves", "goose geese"]
)
def test_a_plural_leads_back_to_its_singular(pair):
    one, many = pair.split()
    assert plural(one) == many and one in singulars(many)


def test_a_tag_offers_each_word_once_with_its_likeliest_evidence():
    found = tag_words({"red kite": 0.5, "kite": 0.2, "box kite": 0.1, "sky": 0.001})
    assert found.words == ["red", "kite", "kites", "box"]
    assert found.terms == ["red kite"] * 3 + ["box kite"]
    whole, head, *_ = found.evidence[1, 2::3] / 2
    assert (whole, head) == pytest.approx((0.2, 0.5))
    assert len(tag_words({f"a{at} b{at}": 0.5 for at in range(99)}).words) == MOST_TAG_WORDS


@given(
    st.lists(st.sampled_from(["a", "red,", "kite", "T-shirt", "emu", "Orla", "žal"]), min_size=1)
)
def test_any_sentence_is_spelt_back_as_it_was(said):
    sentence = " ".join(["A", *said, "kite."])
    spelling = Spelling(COMMON, ["emu", "Orla", "kite"])
    by_word = spelling.by_word(sentence)
    assert len(by_word) == len(said) + 2 and by_word[-1][-1] == END
    assert spelling.text(sum(by_word, ())) == sentence
    assert spelling.size == len(COMMON) + 2


def test_a_rare_word_can_be_written_only_when_a_tag_has_it():
    assert "axolotl" not in load_small_model().vocabulary.ids
    [tagged], [untagged] = (checked(looked(tags), ["An axolotl swims."]) for tags in (TAGS, {}))
    assert tagged.logprobs[1] > untagged.logprobs[1] + 5
    [drafts] = search_together([BeamSearch(looked({"axolotl": 0.99}), 4, require=["axolotl"])])
    assert drafts and all("axolotl" in text.lower() and "<" not in text for text in drafts)


def test_a_tag_counts_for_more_the_likelier_it_is():
    [sure], [unsure] = (checked(looked({"axolotl": p}), ["An axolotl swims."]) for p in (0.9, 0.02))
    assert sure.logprobs[1] > unsure.logprobs[1] + 1


def test_pictures_that_are_drafted_together_get_what_they_would_alone():
    writer, pictures = load_small_model().on("cpu"), [Picture(vector(seed)) for seed in range(6)]

    def drafted(some):
        contexts = writer.look(some, writer.model.tags([picture.vector for picture in some]))
        return [list(found) for found in search_together([BeamSearch(c, 4) for c in contexts])]

    assert drafted(pictures) == [drafted([picture])[0] for picture in pictures]


@pytest.mark.parametrize("device", ["cpu", "torch-cpu"])
def test_the_runtime_computes_what_was_trained(device):
    torch = pytest.importorskip("torch", reason="needs the torch extra")
    from cutline.writer.train_small import Example, SmallNetwork, reference

    model = load_small_model()
    example = Example.of(
        model.vocabulary, vector(), TAGS, lambda words: [reference(words, t) for t in TEXTS]
    )
    with torch.no_grad():
        scored = SmallNetwork(model, "cpu", noise=0.4, dropout=0.1).eval().scored([example])
    for found, logprobs, checks, counted in zip(
        checked(looked(device=device), TEXTS), *scored, strict=True
    ):
        assert found.per_token == pytest.approx(logprobs[counted].mean().item(), abs=0.05)
        assert found.logprobs[:3] == pytest.approx(logprobs[:3].numpy(), abs=0.3)
        assert list(found.verdicts.values()) == pytest.approx(
            checks[counted][-1].tolist(), abs=0.15
        )


def test_a_new_vocabulary_keeps_what_the_writer_knew():
    pytest.importorskip("torch", reason="needs the torch extra")
    from cutline.writer.train_small import with_vocabulary

    model = load_small_model()
    changed = with_vocabulary(model, Vocabulary().extended([["zzyzx", "kite", "quux"]], 1))
    rows, ids = changed.arrays["words"], changed.vocabulary.ids
    assert np.array_equal(rows[ids["kite"]], model.arrays["words"][model.vocabulary.ids["kite"]])
    assert not np.allclose(rows[ids["zzyzx"]], rows[ids["quux"]])
