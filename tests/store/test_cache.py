import io
import os
import shutil
import sqlite3
import stat
from contextlib import closing

import numpy as np
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, PngImagePlugin

from cutline import Captioner, Library
from cutline.encoders import encode_pictures, load_encoder
from cutline.encoders.pictures import _digest
from cutline.store.cache import Database, Vectors, cache_file, clear_cache

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.delenv("CUTLINE_PICTURE_CACHE", raising=False)
    monkeypatch.setenv("CUTLINE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def kite(tmp_path):
    toy.picture("red", "kite").save(tmp_path / "kite.png")
    return tmp_path / "kite.png"


@pytest.fixture
def encoder(tmp_path):
    """One that the cache has met already, so that it counts only the test's pictures."""
    encoder = toy.Toy()
    with closing(Database()) as db:
        Vectors(db, encoder).get(b"")
    encoder.images_seen = 0
    return encoder


def vector(encoder, image):
    with closing(Database()) as db:
        return encode_pictures(encoder, [image], Vectors(db, encoder))[0].vector


def is_right(encoder, image):
    return np.array_equal(vector(encoder, image), encode_pictures(toy.Toy(), [image])[0].vector)


def test_a_picture_is_encoded_once_under_any_name_and_metadata(encoder, kite):
    assert is_right(encoder, kite)
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Description", "A kite.")
    toy.picture("red", "kite").save(other := kite.with_name("other.png"), pnginfo=notes)
    assert is_right(encoder, other) and is_right(encoder, str(kite))
    assert encoder.images_seen == 1


def test_another_picture_of_the_same_name_size_and_time_is_not_mistaken(encoder, tmp_path):
    path = tmp_path / "frame.bmp"
    for colour in toy.COLOURS:
        toy.picture(colour, "ball").save(path)
        os.utime(path, ns=(10**18, 10**18))
        assert is_right(encoder, path)


def test_a_picture_that_exif_turns_is_another(encoder, kite):
    vector(encoder, kite)
    exif = Image.Exif()
    exif[274] = 3
    toy.picture("red", "kite").save(kite, exif=exif)
    assert is_right(encoder, kite) and encoder.images_seen == 2


@given(arrays(np.uint8, (1100, 2, 3)), st.integers(0, 6599))
def test_every_pixel_and_the_shape_count(pixels, place):
    changed = pixels.copy()
    changed.ravel()[place] ^= 1
    forms = pixels, changed, pixels.reshape(2, 1100, 3)
    assert len({_digest(Image.fromarray(form)) for form in forms}) == 3


def test_an_encoder_that_rounds_otherwise_under_the_same_name_shares_nothing(encoder, kite):
    class Upgraded(toy.Toy):
        def encode(self, images):
            return super().encode(images) + np.float32(1e-6)

    vector(encoder, kite)
    assert np.array_equal(vector(Upgraded(), kite), encode_pictures(Upgraded(), [kite])[0].vector)
    assert not np.array_equal(vector(Upgraded(), kite), vector(encoder, kite))


def test_pictures_in_memory_and_vectors_from_batches_are_not_kept(encoder, kite):
    vector(encoder, kite.read_bytes())
    vector(encoder, Image.open(io.BytesIO(kite.read_bytes())))
    encoder.batch_size = 8
    vector(encoder, kite)
    with closing(Database()) as db:
        assert not db.run("SELECT * FROM results")


def test_captions_are_the_same_from_the_cache(library, tmp_path, monkeypatch):
    pictures = sorted(toy.write_folder(tmp_path / "new", 1, None, first_seed=7).iterdir())
    pictures.append(tmp_path / "photos/red-box-0.png")  # a copy is told by its thumbnail

    def captions():
        with Library.open(library.path) as by_name:
            found = Captioner.load(by_name, "reuse").caption_many(pictures)
            return [(c.text, c.confidence, c.evidence.to_dict()) for c in found]

    first, seen = captions(), load_encoder("toy").images_seen
    assert captions() == first and load_encoder("toy").images_seen == seen
    monkeypatch.setenv("CUTLINE_PICTURE_CACHE", "off")
    assert captions() == first and load_encoder("toy").images_seen == seen + 13


def test_a_damaged_vector_or_file_is_made_again(encoder, kite):
    vector(encoder, kite)
    with closing(sqlite3.connect(cache_file())) as connection, connection:
        connection.execute("UPDATE results SET value = zeroblob(length(value))")
    assert is_right(encoder, kite)
    cache_file().write_bytes(b"not a database" * 100)
    assert is_right(encoder, kite) and is_right(encoder, kite)
    assert encoder.images_seen == 3


@posix
def test_only_its_user_can_read_it(encoder, tmp_path):
    shutil.rmtree(tmp_path / "cache")
    cache_file().parent.mkdir(parents=True)
    cache_file().parent.chmod(0o777)
    with closing(Database()) as db:
        db.run("INSERT INTO folders VALUES (x'00', NULL)")
        parts = [cache_file().parent, *cache_file().parent.iterdir()]
        assert len(parts) == 4 and not any(stat.S_IMODE(p.stat().st_mode) & 0o077 for p in parts)
    assert cache_file().is_relative_to(tmp_path / "cache")


@posix
def test_a_link_in_its_place_is_not_followed(kite, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (tmp_path / "cache").mkdir()
    cache_file().parent.symlink_to(elsewhere)
    assert is_right(toy.Toy(), kite) and not any(elsewhere.iterdir())
    with closing(Database()) as db:
        assert "is a link" in db.trouble


def test_a_cache_that_cannot_be_made_costs_nothing_but_time(kite, monkeypatch):
    monkeypatch.setenv("CUTLINE_CACHE", str(kite))
    assert is_right(toy.Toy(), kite)


def test_it_can_be_moved_apart_from_the_graphs_or_switched_off(kite, tmp_path, monkeypatch):
    for place in ("off", tmp_path / "apart"):
        monkeypatch.setenv("CUTLINE_PICTURE_CACHE", str(place))
        vector(toy.Toy(), kite)
    assert {path.name for path in tmp_path.iterdir()} == {"apart", "kite.png"}


def test_the_command_erases_it_and_nothing_else(run, encoder, kite, tmp_path):
    vector(encoder, kite)
    (graph := tmp_path / "cache/siglip2.blob").touch()
    assert str(cache_file().parent) in run("cache").out and cache_file().exists()
    assert run("cache", "--clear").status == 0
    assert [path for path in (tmp_path / "cache").rglob("*") if path.is_file()] == [graph]
    assert run("cache", "--clear").status == 0


def test_it_is_erased_while_a_server_has_it_open():
    with closing(Database()) as db:
        db.run("INSERT INTO folders VALUES (?, NULL)", b"/private/place")
        clear_cache()
        assert not db.run("SELECT * FROM folders")
        assert not any(b"private" in part.read_bytes() for part in cache_file().parent.iterdir())
