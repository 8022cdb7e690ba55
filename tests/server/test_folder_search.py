import os
import threading
from contextlib import closing

import pytest
import toy

from cutline import Captioner, CutlineError, PictureIndex
from cutline.search import index, indexing, scanning
from cutline.server import search
from cutline.server.backend import Models
from cutline.server.refusals import Refusal


@pytest.fixture(autouse=True)
def toy_search(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("CUTLINE_PICTURE_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setattr(index, "DEFAULT_ENCODER", "toy")
    monkeypatch.setattr(scanning, "SETTLING_NS", 0)
    monkeypatch.setattr(search, "_WAIT_S", 50)


@pytest.fixture
def photos(tmp_path):
    return toy.write_folder(tmp_path / "searched", 1, None)


def test_it_answers_as_the_command_does(serve, photos):
    (photos / "red-box-0.png").rename(photos / os.fsdecode(b"caf\xe9.png"))
    (photos / "broken.png").write_bytes(b"nothing")
    client = serve(searched=[photos])
    reply = client.get("/api/search", params={"text": "red box", "limit": 3}).json()
    with PictureIndex(photos) as direct:
        expected = [(str(m.image), round(m.score, 4)) for m in direct.search("red box", 3)]
    assert [(m["image"], m["score"]) for m in reply["matches"]] == expected
    assert (reply["searched"], reply["failed"]) == (12, 1)
    example = photos / "green-kite-0.png"
    reply = client.post("/api/search", content=example.read_bytes()).json()
    assert reply["matches"][0]["image"] == str(example)


def test_the_folder_under_review_is_searched_unless_another_is_named(serve, inbox, photos):
    assert serve(inbox).get("/api/search?text=box").json()["searched"] == 3
    assert serve(inbox, searched=[photos]).get("/api/search?text=box").json()["searched"] == 12
    refused = serve().get("/api/search?text=box")
    assert refused.status_code == 404 and "--search" in refused.json()["error"]
    with pytest.raises(CutlineError, match="no folder"):
        serve(searched=[photos / "absent"])


def test_nothing_outside_the_folders_is_searched_even_if_it_is_cached(serve, photos, inbox):
    (inbox / "private.txt").write_text("Regatta")
    (photos / "folder").symlink_to(inbox)
    (photos / "outside.png").symlink_to(inbox / "box.png")
    (photos / "red-kite-0.txt").symlink_to(inbox / "private.txt")
    (photos / "inside.png").symlink_to("blue-box-0.png")
    with PictureIndex(photos) as unconfined:
        assert unconfined.search("regatta")[0].score > 0 and len(unconfined) == 17
    client = serve(searched=[photos])
    reply = client.get("/api/search?text=regatta").json()
    assert reply["searched"] == 13 and not any(match["score"] for match in reply["matches"])
    by_path = client.get("/api/search", params={"text": str(inbox / "box.png")}).json()
    assert by_path["matches"][0]["score"] < 0.99


def test_a_request_does_not_wait_out_the_first_indexing(library, photos, monkeypatch):
    held, let_go, run = threading.Event(), threading.Event(), indexing.Indexer.run

    def slowly(*arguments):
        for job in run(*arguments):
            yield job
            held.set()
            let_go.wait(50)

    monkeypatch.setattr(indexing.Indexer, "run", slowly)
    with closing(Models(Captioner.load(library))) as models:
        search.start(models, (photos,))
        held.wait(50)
        with pytest.raises(Refusal, match="1 of 12 pictures") as early:
            search._search(models, (photos,), "box", 5, wait_s=0)
        let_go.set()
        assert early.value.status == 503
        assert search._search(models, (photos,), "box", 5, wait_s=50).searched == 12


def test_bad_requests_are_refused(serve, photos):
    client = serve(searched=[photos])
    for query in ("", "text=", "text=%20", "text=a&limit=0", f"text={'a' * 1001}"):
        assert client.get(f"/api/search?{query}").status_code == 400
    assert client.post("/api/search", content=b"no picture").status_code == 400
