"""The base install has no pyarrow."""

import sys

import brotli
import pytest
import toy

from cutline import CutlineError
from cutline.formats import ReadOptions, Report, read_examples
from cutline.formats.images.containers import Span, blocks
from cutline.formats.images.containers.spans import MAX_BLOCK_BYTES


@pytest.fixture(autouse=True)
def absent(monkeypatch):
    for module in ("pyarrow", "pyarrow.parquet"):
        monkeypatch.setitem(sys.modules, module, None)


def xmp_of(packed):
    """Of a JPEG XL file with this in a Brotli box."""
    head = b"\0\0\0\x0cJXL \r\n\x87\n" + (12 + len(packed)).to_bytes(4) + b"brobxml "
    [(kind, body)] = blocks(Span.of(head + packed))
    assert kind == "xmp"
    return body


def test_a_packed_description_is_seen():
    assert bytes(xmp_of(brotli.compress(b"<x:xmpmeta/>"))) == b"<x:xmpmeta/>"
    assert bytes(xmp_of(b"\xff not Brotli")) == b""


def test_a_packed_box_is_not_unpacked_past_the_limit():
    packed = brotli.compress(bytes(4 * MAX_BLOCK_BYTES), quality=1)
    assert MAX_BLOCK_BYTES <= len(xmp_of(packed)) < 2 * MAX_BLOCK_BYTES


@pytest.mark.parametrize(
    ("names", "source"),
    [
        (["set.parquet"], "set.parquet"),
        (["metadata.parquet"], ""),
        (["train-00000.parquet"], ""),
        (["00000.parquet", "00000.tar"], ""),
    ],
)
def test_parquet_names_its_install_command(tmp_path, names, source):
    toy.picture("red", "ball").save(tmp_path / "ball.jpg")
    for name in names:
        (tmp_path / name).write_bytes(b"PAR1")
    with pytest.raises(CutlineError, match=r'pip install "\.\[parquet\]"'):
        list(read_examples(tmp_path / source, ReadOptions(), Report()))
