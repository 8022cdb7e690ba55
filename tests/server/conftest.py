import io
import threading
from contextlib import ExitStack

import httpx
import pytest
import toy

from cutline import Captioner
from cutline.server.app import create_app, listen, server_for
from cutline.server.review.collection import Collection


class Client(httpx.Client):
    """A real connection to a real server on loopback."""

    @property
    def url(self):
        return str(self.base_url).rstrip("/")

    def settled(self, saved=False):
        """The listed pictures by name, once all are captioned."""
        for _ in range(3000):
            listing = self.get("/api/pictures", params={"saved": saved}).json()
            if not listing["working"]:
                return {picture["name"]: picture for picture in listing["pictures"]}
            threading.Event().wait(0.02)
        raise AssertionError("the server never finished captioning")

    def save(self, picture, caption):
        return self.put(f"/api/pictures/{picture['id']}/caption", json={"caption": caption})

    def change(self, picture, save_id="one", **fields):
        """As the page saves."""
        change = {"id": picture["id"], "version": picture["version"], **fields}
        return self.put(f"/api/pictures/saves/{save_id}", json={"changes": [change]}).json()

    def undo(self, picture):
        return self.post(f"/api/pictures/{picture['id']}/undo")


@pytest.fixture
def serve(library):
    """`serve(folder, ...)` starts a server on the toy library and gives a client of it."""

    def serve(folder=None, write="txt", library=library, port=0, captioner=None, **options):
        captioner = captioner or Captioner.load(library)
        server = server_for(create_app(captioner, Collection(folder, write), **options))
        listener = stack.enter_context(listen("127.0.0.1", port))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        client = Client(base_url=url, trust_env=False, timeout=60)
        client.stop = lambda: setattr(server, "should_exit", True) or thread.join()
        stack.callback(client.stop)
        return stack.enter_context(client)

    with ExitStack() as stack:
        yield serve


@pytest.fixture
def png():
    def png(colour="red", thing="ball", seed=50):
        file = io.BytesIO()
        toy.picture(colour, thing, seed).save(file, "PNG")
        return file.getvalue()

    return png


@pytest.fixture
def inbox(tmp_path):
    """Uncaptioned pictures. The two balls are near twins, but not copies."""
    folder = tmp_path / "inbox"
    folder.mkdir()
    first = toy.picture("red", "ball", 50)
    first.save(folder / "ball-1.png")
    second = first.copy()
    second.paste((60, 60, 60), (88, 88, 96, 96))
    second.save(folder / "ball-2.png")
    toy.picture("blue", "box", 51).save(folder / "box.png")
    return folder
