import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutline.text.fragments import whole_sentence
from cutline.text.words import words

FRAGMENTS = {
    "A close-up of a black ant on a stem.": "A close-up shows a black ant on a stem.",
    "A line drawing of a baseball glove.": "A line drawing shows a baseball glove.",
    "A close-up of a cat's green eyes.": "A close-up shows a cat's green eyes.",
    "An axial CT scan of the chest.": "An axial CT scan shows the chest.",
    "A wooden crate filled with melons.": "A wooden crate is filled with melons.",
    "Two dogs running across a field.": "Two dogs are running across a field.",
    "A cat and a dog on a sofa.": "A cat and a dog are on a sofa.",
    "A black and white dog on a sofa.": "A black and white dog is on a sofa.",
    "A flag with red and green stripes.": "This is a flag with red and green stripes.",
    "A bowl of soup with chopsticks.": "This is a bowl of soup with chopsticks.",
    "A city street at dusk.": "This is a city street at dusk.",
    "Three white mugs.": "These are three white mugs.",
    "A brown butterfly. Its wings are open.": "This is a brown butterfly. Its wings are open.",
    'A chart titled "Rain is rare. Why?"': 'This is a chart titled "Rain is rare. Why?"',
    'A screenshot of the "Open" dialog box.': 'A screenshot shows the "Open" dialog box.',
    'A screenshot of a page that reads "Hi".': 'A screenshot shows a page that reads "Hi".',
    'A door reading "Push".': 'This is a door reading "Push".',
}
SENTENCES = [
    "A woman holds a pink cloth beside a lake.",
    # The tagger takes these verbs for nouns.
    "A baseball player in a yellow jersey crouches behind a catcher.",
    "A white sailboat sails along a calm river.",
    "A red and yellow diesel locomotive stands at a station platform.",
    "A child in a blue and white striped top swings.",
    "A baseball batter in white waits at home plate.",
    "A brown and white husky with its tongue out lies on snowy ground.",
    "A man in a light blue suit and tie stands outdoors.",
    "Two scooters and a motorcycle cross a busy intersection.",
    "A child in a red jacket and a person in a helmet stand on a slope.",
    "Five starfish lie on a sandy beach.",
    "Two skiers cross-country ski on a snowy trail.",
    'A dialog box titled "Wait. Saving" shows items such as "Cancel".',
]


@pytest.mark.parametrize(("fragment", "sentence"), FRAGMENTS.items())
def test_a_noun_phrase_gets_a_verb(fragment, sentence):
    assert whole_sentence(fragment) == sentence


@pytest.mark.parametrize("sentence", [*SENTENCES, *FRAGMENTS.values()])
def test_a_sentence_gets_no_second_verb(sentence):
    assert whole_sentence(sentence) == sentence


@given(st.lists(st.sampled_from(" ".join([*FRAGMENTS, *SENTENCES]).split()), min_size=1))
def test_nothing_is_claimed_anew_and_nothing_is_lost(said):
    before, after = (set(words(text)) for text in (" ".join(said), whole_sentence(" ".join(said))))
    assert after - before <= {"this", "these", "is", "are", "show", "shows"}
    assert before - after <= {"of"}
