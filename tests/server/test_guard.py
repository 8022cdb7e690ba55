import http.client
import socket
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutline import Captioner
from cutline.errors import CutlineError
from cutline.server import guard
from cutline.server.engine import Engine
from cutline.server.guard import Access

TOKEN = "a-long-enough-test-token"


def test_other_sites_can_neither_read_nor_change(serve, library):
    client, example = serve(), next(iter(library))
    for headers in [
        {"Host": "site.example"},
        {"Host": "localhost.site.example"},
        {"Origin": "https://site.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ]:
        assert client.get("/api/examples", headers=headers).status_code == 403
        assert client.delete(f"/api/examples/{example.id}", headers=headers).status_code == 403
    assert len(library) == 24
    assert client.get("/api/examples", headers={"Origin": client.url}).status_code == 200
    page = client.get("/", headers={"Sec-Fetch-Site": "cross-site"})  # a link to it works
    assert page.status_code == 200
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]


@given(st.from_regex(r"[a-z0-9.:\[\]@]{0,12}", fullmatch=True))
def test_no_name_under_another_domain_is_answered(start):
    for access in (Access(), Access("0.0.0.0", TOKEN)):
        assert not access.answers_to(f"{start}.site.example:8765")
        assert access.answers_to("[::1]:8765") and access.answers_to("LocalHost")


def test_any_other_address_needs_a_token():
    for options in [{"host": "0.0.0.0"}, {"host": ""}, {"names": ("photos.example",)}]:
        with pytest.raises(CutlineError, match="needs a token"):
            Access(**options)
    with pytest.raises(CutlineError, match="16 or more"):
        Access(token="")
    assert Access("0.0.0.0", TOKEN).answers_to("192.0.2.7:8765")
    assert not Access().answers_to("192.0.2.7:8765")
    assert Access(token=TOKEN, names=("photos.example",)).answers_to("photos.example")


def test_the_token_guards_all_but_the_page_and_health(serve):
    client = serve(access=Access(token=TOKEN))
    for path in ("/", "/page/main.js", "/health", "/openapi.json"):
        assert client.get(path).status_code == 200
    for headers in ({}, {"Authorization": f"Bearer {TOKEN}x"}, {"Authorization": b"Bearer \xe9"}):
        for path in ("/api/examples", "/api/export", "/v1/models"):
            assert client.get(path, headers=headers).status_code == 401
        for path in ("/", "/api/session"):
            assert client.post(path, headers=headers).status_code == 401
    signed_in = client.post("/api/session", headers={"Authorization": f"Bearer {TOKEN}"})
    assert TOKEN not in signed_in.headers["set-cookie"]
    assert client.get("/api/examples").status_code == 200


@pytest.mark.parametrize(
    ("header", "start"),
    [
        (("Content-Length", "1000000000"), b""),
        (("Transfer-Encoding", "chunked"), b"2710\r\n" + b"x" * 10_000 + b"\r\n"),
    ],
    ids=["declared", "chunked"],
)
def test_a_large_body_is_refused_before_it_ends(serve, header, start):
    client = serve(access=Access(max_body_bytes=5_000))
    connection = http.client.HTTPConnection("127.0.0.1", client.base_url.port, timeout=20)
    connection.putrequest("POST", "/api/caption")
    connection.putheader(*header)
    connection.endheaders(start)
    assert connection.getresponse().status == 413
    connection.close()
    for _ in range(20):  # what was held is given back
        assert client.post("/api/caption", content=b"x" * 4_000).status_code == 400


def test_overload_gets_429_and_the_rest_is_answered(serve, library, png, monkeypatch):
    client, opened, encode = serve(max_queued=3), threading.Event(), library.encoder.encode
    monkeypatch.setattr(library.encoder, "encode", lambda i: opened.wait(30) and encode(i))
    with ThreadPoolExecutor(5) as pool:
        replies = as_completed(
            [pool.submit(client.post, "/api/caption", content=png()) for _ in range(5)]
        )
        refused = [next(replies).result() for _ in range(2)]
        assert client.get("/health").status_code == 200
        opened.set()
        assert [reply.result().status_code for reply in replies] == [200] * 3
    assert [(r.status_code, r.headers["retry-after"]) for r in refused] == [(429, "1")] * 2


def test_pictures_are_batched_and_each_gets_its_own_result(library, png):
    captioner, sizes = Captioner.load(library), []
    images = [png(colour, seed=seed) for seed in range(50, 56) for colour in ("red", "green")]
    alone = [captioner.caption(image).text for image in images]
    decide = captioner.caption_encoded
    captioner.caption_encoded = lambda pictures: sizes.append(len(pictures)) or decide(pictures)
    engine = Engine(captioner)
    bad, *good = engine.submit([b"words", *images])
    assert [future.result().caption.text for future in good] == alone
    assert "not a picture" in str(bad.exception())
    engine.close()
    assert sum(sizes) == 12 and max(sizes) > 1


@pytest.mark.parametrize(
    "sent",
    [
        b"",
        b"GET /health HTTP/1.1\r\nHost: loc",
        b"POST /api/caption HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999999\r\n\r\n",
        b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\nGET /health HTTP/1.1\r\nX: ",
        b"POST /api/caption HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999\r\n\r\n",
    ],
    ids=["silent", "in headers", "after a refusal", "in a second request", "in a body"],
)
def test_a_connection_that_stalls_or_drips_is_closed(serve, monkeypatch, sent):
    monkeypatch.setattr(guard, "_HEADERS_S", 0.3)
    monkeypatch.setattr(guard, "_SILENCE_S", 0.3)
    with socket.create_connection(("127.0.0.1", serve().base_url.port), 0.05) as connection:
        connection.sendall(sent)
        with suppress(ConnectionError):
            for _ in range(400):
                try:
                    if not connection.recv(4096):
                        return
                except TimeoutError:
                    connection.sendall(b"x" if sent else b"")
            pytest.fail("the connection is still open")


def test_a_slow_answer_is_not_cut_off(serve, library, png, monkeypatch):
    monkeypatch.setattr(guard, "_HEADERS_S", 0.5)
    client, encode = serve(), library.encoder.encode
    monkeypatch.setattr(library.encoder, "encode", lambda i: threading.Event().wait(1) or encode(i))
    assert client.post("/api/caption", content=png()).status_code == 200
