"""Every name in these captions is invented."""

import json
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutline.text.facts import Names, generalise, stems
from cutline.text.facts.generalise import _generalise, _is_plain
from cutline.text.fluency import is_fluent

# A caption, then on the next line what it becomes; "-" is nothing.
REWRITTEN = """
Mayor Tom Quill opens the library in Elmsford on 3 May 1998.
The mayor opens the library.
mayor tom quill opens the library in elmsford on 3 may 1998
the mayor opens the library
MAYOR TOM QUILL OPENS THE LIBRARY IN ELMSFORD
THE MAYOR OPENS THE LIBRARY
Rose Baker waves to the crowd.
-
rose baker waves to the crowd
-
a tram stops on baker street
a tram stops
Quill speaks at a podium.
-
A woman speaks at a podium in Port Averly, Ohio, on Tuesday.
A woman speaks at a podium.
Anneke van der Brugge's bicycle leans against a wall.
The bicycle leans against a wall.
A man and his wife Émilie walk their dog Biscuit.
A man and his wife walk their dog.
Ann Lee, left, and Bob Marsh, right, plant a tree.
-
The mayor, Tom Quill, shakes hands with Senator Ann Lee.
The mayor shakes hands with the senator.
Bella at the lake.
-
Tom playing in the surf.
-
A photo of Tom on a beach.
-
A man hugs Tom.
-
A woman and Tom walk a dog.
-
A boat is in Kelmouth.
-
A dog sleeps on a porch, while Tom reads.
A dog sleeps on a porch.
The steamer Golden Hind at anchor off Kelmouth, c. 1905.
The steamer at anchor.
In 1998, workers repair the roof of St. Mary's Church.
Workers repair the roof.
An old bridge, built in 1902, crosses the river near Dunmarrow.
An old bridge crosses the river.
A man rides an Elmsford Transit bus at 3:45 p.m.
A man rides a bus.
A 5-year-old elephant and a kitten named Mr. Whiskers.
An elephant and a kitten.
Archive photo: A man cuts a ribbon. Photo by J. R. Tennant.
Archive photo: A man cuts a ribbon.
Elmsford, 1998: a tram in the rain.
A tram in the rain.
tram, elmsford, rain, 1998
tram, rain
Studio shot — red leather handbag, 30 x 20 cm, SKU 48213-B.
Studio shot — red leather handbag.
Red skirt, size 12, price: $20.
Red skirt.
A crowd gathers. (Photo: Jane Okoro/Elmsford Gazette)
A crowd gathers.
(A) CT of a 54-year-old man shows a 3.2 cm mass in the right kidney (Fig. 2b).
CT of a man shows a mass in the kidney.
The mass measures 4 x 3 cm and displaces the bladder.
The mass displaces the bladder.
MRI shows an effusion on the left. The cyst is 3 cm.
MRI shows an effusion on one side.
Ein Hund läuft über die Wiese in Berlin.
Ein Hund läuft über die Wiese.
1998年5月3日に猫が寝ている。
猫が寝ている。
A bus on route 42 heads north.
A bus heads north.
Elmsford, 1998.
-
Mayor Quill.
The mayor.
""".strip().splitlines()
UNCHANGED = """
Two dogs chase a Frisbee past a TV and a plate of French fries.
A man on the left holds an iPhone in his right hand.
2 men with two feet on a table
Axial T1-weighted MRI and Doppler show Crohn's disease at L4-L5.
Sagittal MR T2 Image
Archive photo: Children play in the snow.
Studio Shot — Blue ceramic mug on a white table
A Man Riding a Horse on the Beach
A MAN RIDING A HORSE
a rose in a vase on a city street
Rose petals on a table.
Pre-loved shoes in black, plain.
Soldiers march past a German Shepherd.
Ein Hund läuft über die Wiese.
猫がソファで寝ている。
""".strip().splitlines()


@pytest.mark.parametrize(
    ("text", "wanted"), list(zip(REWRITTEN[::2], REWRITTEN[1::2], strict=True))
)
def test_rewritten(text, wanted):
    assert generalise(text, Names()).text == wanted.strip("-")


@pytest.mark.parametrize("text", [*UNCHANGED, "", " "])
def test_unchanged(text):
    result = generalise(text, Names())
    assert (result.text, result.facts) == (text, ())


def test_facts_are_offered_as_written():
    assert generalise(REWRITTEN[0], Names()).facts == ("Mayor Tom Quill", "Elmsford", "3 May 1998")


@pytest.mark.parametrize("case", [str, str.lower, str.upper, str.title])
@pytest.mark.parametrize("name", ["Tom Quill", "Rose Baker", "Ysolde Marchetti"])
def test_forty_portraits_do_not_make_a_name_safe(name, case):
    portraits = [case(f"{name} sits in a studio with {count} lamps.") for count in range(2, 42)]
    result = generalise(portraits[0], Names.learn(portraits))
    assert (result.text, result.facts) == ("", (case(name),))


def test_the_library_tells_a_name_that_opens_a_sentence():
    names = Names.learn(["A man sits with Kestrel."])
    assert not generalise("Kestrel in a meadow.", Names()).facts
    assert generalise("Kestrel in a meadow.", names).facts == ("Kestrel",)
    assert not generalise("a kestrel in a meadow", names).facts


def test_kept_words_are_carried_and_no_others():
    names = Names(kept=frozenset(stems("Port Averly, 1998")))
    assert not generalise("A tram in Port Averly, 1998.", names).facts
    assert generalise("A tram in Port Kelmouth, 1999.", names).text == "A tram."


@pytest.mark.parametrize(
    ("text", "unsure"),
    [
        ("Jens reitet auf einer Welle.", ("Jens", "Welle")),
        ("Глеб катается на волне.", ("Глеб",)),
        ("王伟在冲浪。", ("王伟", "在", "冲浪")),
        ("미나가 있다.", ("미나가", "있다")),
        ("زهير يركب", ("زهير", "يركب")),
    ],
)
def test_in_another_language_a_word_is_unsure_until_it_is_cleared(text, unsure):
    names = Names.learn([text])
    assert generalise(text, names).unsure == unsure
    assert not generalise(text, replace(names, common=frozenset(stems(text)))).unsure
    held = generalise(text, replace(names, proper=frozenset(stems(text)[:1])))
    assert (held.text, held.facts) == ("", unsure[:1])


def test_names_of_an_earlier_release_are_read():
    saved = '{"common": [], "proper": ["a+b"], "sentence_case": true, "language": "de", '
    assert Names.from_json(saved + '"clinical": false}').proper == {"a+b"}


def test_the_library_tells_its_jargon():
    text = "Raku bowl on a shelf."
    assert generalise(text, Names()).facts == ("Raku",)
    assert generalise(text, Names.learn(["A small raku bowl."])).text == text


def test_json():
    names = Names.learn(["A raku bowl made by Ysolde Marchetti."])
    assert names != Names() and Names.from_json(names.to_json()) == names


SYLLABLES = st.sampled_from(["zor", "bran", "quel", "vik", "mar", "thö", "ash", "dun", "ély"])
INVENTED = st.lists(SYLLABLES, min_size=3, max_size=3).map(lambda parts: "".join(parts).title())
DATES = ["3 May 1998", "May 3rd, 1998", "1998-05-03", "03/05/98", "3.5.1998", "the third of May"]
FORMS = [
    "{a} {b} rides a horse in {c} on {date}.",
    "A woman feeds a goat with {a} {b} near {c}, {date}.",
    "{a}'s dog sleeps on a porch ({c}, {date}).",
    "On {date}, Dr. {a} de {b} plants a tree at {c} Park.",
    "{c}, {date}: a boy flies a kite with {a}.",
]


@given(
    st.sampled_from(FORMS),
    st.fixed_dictionaries(
        {"a": INVENTED, "b": INVENTED, "c": INVENTED, "date": st.sampled_from(DATES)}
    ),
    st.sampled_from([str, str.lower, str.upper]),
)
def test_invented_facts_never_survive(form, facts, case):
    result = generalise(case(form.format(**facts)), Names.learn(UNCHANGED[:3])).text.lower()
    assert (not result or is_fluent(result)) and "person" not in result
    assert not re.search("|".join([r"\d", "may", *facts.values()]).lower(), result)


PIECES = sorted({*" ".join(REWRITTEN + UNCHANGED).split(), *"()[]\"',:.-"})


@given(st.lists(st.sampled_from(PIECES), max_size=12).map(" ".join) | st.text())
def test_text_changes_only_when_a_fact_is_reported(text):
    result = generalise(text, Names())
    assert (result.text == text) == (not result.facts)


def test_the_fast_path_agrees_with_the_full_one(data):
    rows = json.loads((data / "coco/val.json").read_text("utf-8"))["annotations"]
    captions = [row["caption"] for row in rows]
    names = Names.learn(captions)
    plain = [text for text in captions if _is_plain(text, names)]
    assert len(plain) > 0.8 * len(captions)
    assert [text for text in plain if _generalise(text, names).facts] == []
