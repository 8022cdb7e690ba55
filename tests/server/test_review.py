import csv
import io
import threading
from base64 import b64encode

import pytest
import toy

from cutline import Captioner
from cutline.cli.serve import _open
from cutline.errors import LibraryError
from cutline.formats import Record, SidecarWriter, WriteOptions
from cutline.server import learning
from cutline.store.starter import STARTER

CORRECTED = "A crimson juggling ball resting on a shelf."


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def examples(library):
    return {e.key: (e, library.store.thumbnail(e.id)) for e in library}


def test_doubtful_pictures_come_first_and_faults_last(serve, inbox):
    toy.picture("red", "ball").convert("L").save(inbox / "z-unlike.png")
    (inbox / "a-broken.jpg").write_bytes(b"words")
    (inbox / "box.txt").write_text("Written by a person.")
    client = serve(inbox)
    pictures = list(client.settled().values())
    assert (pictures[0]["name"], pictures[0]["state"]) == ("z-unlike.png", "doubtful")
    assert (pictures[-1]["name"], pictures[-1]["state"]) == ("a-broken.jpg", "failed")
    assert client.settled(saved=True)["box.png"]["caption"] == "Written by a person."

    (inbox / "a-broken.jpg").rename(inbox / "notes.doc")
    toy.picture("green", "kite", 60).save(inbox / "late.png")
    client.post("/api/pictures/scan")
    assert "green kite" in client.settled()["late.png"]["caption"]
    assert "a-broken.jpg" not in client.settled()


@pytest.mark.parametrize("write", ["txt", "xmp"])
def test_a_correction_spreads_and_undo_takes_it_all_back(serve, inbox, library, write):
    SidecarWriter(WriteOptions(write)).write(inbox / "ball-1.png", "An unreviewed draft.")
    client, on_disk, learnt = serve(inbox, write), files(inbox), examples(library)
    before = client.settled()
    saved = client.save(before["ball-1.png"], CORRECTED).json()
    assert CORRECTED in (inbox / saved["sidecars"][0]).read_text()
    assert saved["changed"] == [before["ball-2.png"]["id"]]
    assert client.settled()["ball-2.png"]["caption"] == CORRECTED

    client.save(before["ball-1.png"], "A second thought.")
    assert client.undo(before["ball-1.png"]).json()["caption"] == CORRECTED
    client.undo(before["ball-1.png"])
    assert (files(inbox), examples(library)) == (on_disk, learnt)
    assert client.settled()["ball-2.png"]["caption"] == before["ball-2.png"]["caption"]
    assert client.undo(before["ball-1.png"]).status_code == 409


@pytest.mark.parametrize("moved", [False, True])
def test_undo_restores_the_earlier_example(serve, inbox, library, moved):
    path, earlier = inbox / "box.png", ("A blue crate by a door.", "A blue carton.")
    library.add_records([Record(str(path), earlier, path, group="roll 7")], "catalogue.csv")
    path.with_suffix(".txt").write_text("\n".join(earlier))
    folder = inbox.rename(inbox.with_name("moved")) if moved else inbox
    client, on_disk, learnt = serve(folder), files(folder), examples(library)
    box, ball = client.settled(saved=True)["box.png"], client.settled()["ball-1.png"]

    client.save(box, earlier[1])  # accepting one of a person's captions loses none
    assert (folder / "box.txt").read_text().splitlines() == [earlier[1], earlier[0]]
    client.save(box, "A blue chest.")
    now = examples(library)[str(folder / "box.png")][0]
    assert (now.captions, now.group, len(library)) == (("A blue chest.",), "roll 7", 25)
    client.save(ball, CORRECTED)
    for picture in (ball, box, box):
        assert client.undo(picture).status_code == 200
    assert (files(folder), examples(library)) == (on_disk, learnt)
    [hits] = library.view().similar_captions(library.encoder.encode_text(["blue"]), 100)
    assert set(earlier) <= {text for hit in hits for _, text in hit.captions}


def test_work_done_elsewhere_is_never_overwritten(serve, inbox):
    client = serve(inbox)
    box, sidecar = client.settled()["box.png"], inbox / "box.txt"
    sidecar.write_text("Typed in another program.")
    assert [client.save(box, CORRECTED).status_code for _ in range(2)] == [409, 409]
    assert client.get(f"/api/pictures/{box['id']}").json()["saved"] == [sidecar.read_text()]
    assert client.save(box, CORRECTED).status_code == 200
    sidecar.write_text("Typed again.")
    assert client.undo(box).status_code == 409
    assert sidecar.read_text() == "Typed again."


def test_a_save_that_fails_leaves_nothing_behind(serve, inbox, library, monkeypatch):
    def full(*_):
        raise LibraryError("the disk is full")

    client, on_disk = serve(inbox), files(inbox)
    box = client.settled()["box.png"]
    assert client.save(box, " \n ").status_code == 400
    monkeypatch.setattr(library, "add_records", full)
    assert client.save(box, CORRECTED).status_code == 503
    monkeypatch.setattr(library.store.db, "writable", False)
    assert "read-only" in client.save(box, CORRECTED).json()["error"]
    assert files(inbox) == on_disk and "box.png" in client.settled()


def test_nothing_outside_the_folder_is_served(serve, inbox, tmp_path):
    outside = tmp_path / "photos"
    (inbox / "linked.png").symlink_to(outside / "red-ball-0.png")
    (inbox / "more").symlink_to(outside)
    (inbox / "box.txt").symlink_to(outside / "red-ball-0.txt")
    client, on_disk = serve(inbox), files(outside)
    pictures = client.settled()
    assert set(pictures) == {"ball-1.png", "ball-2.png", "box.png"} and not client.settled(True)
    assert "outside the folder" in client.save(pictures["box.png"], CORRECTED).json()["error"]
    (inbox / "ball-1.png").unlink()
    (inbox / "ball-1.png").symlink_to(outside / "red-ball-0.png")
    assert client.get(f"/api/pictures/{pictures['ball-1.png']['id']}/image").status_code == 409
    assert client.get("/page/..%2Fapp.py").status_code == 404
    assert files(outside) == on_disk


def test_sliders_rerank_on_the_server(serve, inbox):
    client = serve(inbox)
    url = f"/api/pictures/{client.settled()['box.png']['id']}"
    column = list(client.get(url).json()["evidence"]["weights"]).index("source")
    ranked = client.post(f"{url}/rerank", json={"weights": {"source": 1}}).json()
    scores = [candidate["scores"][column] for candidate in ranked["candidates"]]
    assert scores == sorted(scores, reverse=True) and scores[0] > scores[-1]
    for weights in ({"source": 0}, {"colour": 1}, {"source": "NaN"}, "best"):
        assert client.post(f"{url}/rerank", json={"weights": weights}).status_code == 400


def test_learn_browse_export_and_forget(serve, inbox, library, png, run, tmp_path):
    client, image = serve(inbox), png("green", "kite")
    new = {"image": b64encode(image).decode(), "caption": "=1+1 kites", "name": "../@k.png"}
    example = client.post("/api/examples", json=new).json()
    reply = client.post("/api/caption?explain=true", content=image).json()
    assert reply["caption"] == "=1+1 kites"
    assert reply["evidence"]["neighbours"][0]["key"] == example["key"]
    assert client.get("/api/examples?search=1%2B1").json() == [example]
    assert client.get(f"/api/examples/{example['id']}/thumbnail").content[:2] == b"\xff\xd8"

    client.save(client.settled()["box.png"], CORRECTED)
    table = client.get("/api/export").content.decode("utf-8-sig")
    assert [row[:2] for row in csv.reader(io.StringIO(table))][1:] == [
        ["'@k.png", "'=1+1 kites"],
        [str(inbox / "box.png"), CORRECTED],
    ]
    assert client.delete(f"/api/examples/{example['id']}").json()["forgotten"] == [example["key"]]
    assert client.delete(f"/api/examples/{example['id']}").status_code == 404
    assert "green kite" in client.post("/api/caption", content=image).json()["caption"]

    for form in ("csv", "jsonl"):
        exported = tmp_path / f"reviewed.{form}"
        exported.write_bytes(client.get(f"/api/export?format={form}").content)
        (inbox / "box.txt").unlink()
        assert run("apply", exported).status == 0
        assert (inbox / "box.txt").read_text() == f"{CORRECTED}\n"


def test_uploads_of_one_name_are_applied_to_their_own_pictures(serve, png, run, tmp_path):
    client = serve()
    for colour in ("red", "blue"):
        (tmp_path / "all" / colour).mkdir(parents=True)
        (tmp_path / "all" / colour / "a.png").write_bytes(image := png(colour, "kite"))
        new = {"image": b64encode(image).decode(), "caption": colour, "name": "a.png"}
        client.post("/api/examples", json=new)
    (exported := tmp_path / "reviewed.csv").write_bytes(client.get("/api/export").content)
    assert run("apply", exported, "--images", tmp_path / "all/blue").status == 1
    assert run("apply", exported, "--images", tmp_path / "all").status == 0
    for colour in ("red", "blue"):
        assert (tmp_path / "all" / colour / "a.txt").read_text() == f"{colour}\n"


def test_corrections_lead_to_a_refit(serve, inbox, library, monkeypatch):
    monkeypatch.setattr(learning, "_QUIET_S", 0.01)
    refitted, refit = threading.Event(), library.refit
    monkeypatch.setattr(library, "refit", lambda progress: refit(progress) or refitted.set())
    client = serve(inbox)
    for picture in client.settled().values():
        client.save(picture, CORRECTED)
    assert refitted.wait(60) and library.info()["fitted_captions"] == 27


def test_without_a_library_the_starter_is_never_changed(
    real_models, serve, photographs, tmp_path, monkeypatch
):
    (inbox := tmp_path / "inbox").mkdir()
    temple, flower = photographs
    for name, picture in {"temple": temple, "flower": flower, "copy": flower}.items():
        picture.save(inbox / f"{name}.png")
    monkeypatch.setattr("platformdirs.user_data_path", lambda *_, **__: tmp_path / "data")
    on_disk, corrected = files(STARTER), "An orange dahlia in our garden."
    with _open(None, False, "fast", "cpu") as corrections:
        client = serve(inbox, captioner=Captioner.load(corrections, "fast"))
        assert client.get("/api/library").json()["path"] == str(
            tmp_path / "data/corrections.cutline"
        )
        before = client.settled()
        client.save(before["flower.png"], corrected)
        after = client.settled()
        assert after["copy.png"]["caption"] == corrected
        assert after["temple.png"]["caption"] == before["temple.png"]["caption"]
        client.undo(before["flower.png"])
        assert client.settled() == before and files(STARTER) == on_disk
        client.stop()


def test_the_command_refuses_what_it_cannot_serve(run, serve, library, tmp_path, monkeypatch):
    monkeypatch.delenv("CUTLINE_TOKEN", raising=False)
    for arguments, why in [
        (["--allow-host", "photos.example"], "needs a token"),
        ([tmp_path / "absent"], "no folder"),
        (["--port", 0, "--library", tmp_path / "absent"], "no library"),
        (["--port", serve().base_url.port], "another --port"),
    ]:
        result = run("serve", *arguments)
        assert result.status == 2 and why in result.err
