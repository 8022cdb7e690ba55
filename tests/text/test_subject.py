import pytest

from cutline.methods.subject import naming


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("A grey plush sloth sits on a rock by a river.", "@ sits on a rock by a river."),
        ("A black and white dog rests on the sand.", "@ rests on the sand."),
        ("A close-up of a stuffed toy on a bed.", "A close-up of @ on a bed."),
        ("A woman in a red coat holds a cat.", "@ in a red coat holds a cat."),
        ("A dog lies on sand. The dog has a collar.", "@ lies on sand. @ has a collar."),
        ("sloth, sitting, grass", "@, sitting, grass"),
        ("@, sitting, grass", "@, sitting, grass"),
        ("It is raining.", "@, It is raining."),
    ],
)
def test_the_main_subject_is_named_and_the_scene_kept(text, named):
    subject = r"ohwx \1 plushie"
    assert naming(text.replace("@", subject), subject) == named.replace("@", subject)
