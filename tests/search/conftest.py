import pytest
import toy

from cutline.search import index, indexing, scanning


@pytest.fixture(autouse=True)
def toy_search(tmp_path_factory, monkeypatch):
    """The toy encoder, a new cache and no OCR. Files count as settled once they are written."""
    monkeypatch.setenv("CUTLINE_PICTURE_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setattr(index, "DEFAULT_ENCODER", "toy")
    monkeypatch.setattr(scanning, "SETTLING_NS", 0)
    monkeypatch.setattr(indexing, "_has_ocr", lambda: False)


@pytest.fixture
def photos(tmp_path):
    return toy.write_folder(tmp_path / "photos", 1, None)
