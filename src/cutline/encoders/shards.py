"""Download some tensors of a safetensors file by range requests, as a smaller such file.

The format is 8 bytes of length, a JSON header that gives each tensor's offsets, then the tensors.
"""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cutline.encoders.checksums import Content, record_intact
from cutline.errors import CutlineError

_RETRIED_STATUSES = (408, 429, 500, 502, 503, 504)
ADVICE = "check the disk, and any proxy or mirror (HF_ENDPOINT)"
_REDRAW_EVERY_S, _LOG_EVERY_S = 0.2, 5


class Shard(NamedTuple):
    """The tensors whose names start with `prefix`. They must lie together in their file."""

    prefix: str
    source_header: Content  # of the published file, with its 8 bytes of length
    content: Content  # of the file that is made


class NoRangesError(Exception):
    """The server sends only whole files."""


def layout(source_header: bytes, prefix: str) -> tuple[bytes, range]:
    """The header of a shard, and the bytes of the published file that follow it."""
    chosen = {n: t for n, t in json.loads(source_header[8:]).items() if n.startswith(prefix)}
    offsets = [offset for tensor in chosen.values() for offset in tensor["data_offsets"]]
    start, stop = min(offsets), max(offsets)
    for tensor in chosen.values():
        tensor["data_offsets"] = [offset - start for offset in tensor["data_offsets"]]
    header = json.dumps(chosen, separators=(",", ":")).encode()
    header += b" " * (-len(header) % 8)  # aligns the tensors
    span = range(len(source_header) + start, len(source_header) + stop)
    return len(header).to_bytes(8, "little") + header, span


def download(url: str, shard: Shard, path: Path) -> None:
    """`path` appears only whole and checked. A second process waits for the first."""
    from huggingface_hub import constants, utils

    lock = Path(constants.HF_HUB_CACHE, ".locks", "cutline", f"{shard.content.sha256}.lock")
    lock.parent.mkdir(parents=True, exist_ok=True)
    with utils.WeakFileLock(lock):
        if not path.exists():
            _download(url, shard, path)


def _download(url: str, shard: Shard, path: Path) -> None:
    # With no network this first request fails at once. Later ones wait for it to come back.
    source_header = b"".join(_read(url, range(shard.source_header.size_bytes), reconnect=False))
    if Content.of(source_header) != shard.source_header:
        raise CutlineError(f"the file on the server is not the pinned one; {ADVICE}")
    header, span = layout(source_header, shard.prefix)
    partial = path.with_name(f"{path.name}.incomplete")
    path.parent.mkdir(parents=True, exist_ok=True)
    for _ in range(2 if partial.exists() else 1):  # what an earlier run left may be damaged
        _complete(partial, header, url, span)
        if Content.of_file(partial) == shard.content:
            record_intact(partial.replace(path), shard.content)
            return
        partial.unlink()
    raise CutlineError(f"it arrived with the wrong SHA-256, and was deleted; {ADVICE}")


def _complete(partial: Path, header: bytes, url: str, span: range) -> None:
    """Append what `partial` still lacks of the header and the span."""
    from huggingface_hub.utils import tqdm  # obeys HF_HUB_DISABLE_PROGRESS_BARS

    with partial.open("ab") as file:
        file.write(header[file.tell() :])
        done = file.tell() - len(header)
        # In a log, or above a command's own bar, each update takes a line.
        redraws = sys.stderr is sys.__stderr__ and os.isatty(2)
        with tqdm(
            desc=f"Downloading {partial.stem}",
            total=len(span),
            initial=done,
            unit="B",
            unit_scale=True,
            mininterval=_REDRAW_EVERY_S if redraws else _LOG_EVERY_S,
        ) as bar:
            for chunk in _read(url, span[done:], reconnect=True):
                bar.update(file.write(chunk))
        file.flush()
        os.fsync(file.fileno())


def _read(url: str, span: range, reconnect: bool) -> Iterator[bytes]:
    """Through the hub's client, which has the user's token, proxies and offline mode.

    A transfer that breaks is taken up again, for as long as each one brings something.
    """
    from huggingface_hub import constants, utils

    while span:
        asked, broken = span, None
        with utils.http_stream_backoff(
            "GET",
            url,
            headers=utils.build_hf_headers()
            | {"Range": f"bytes={span[0]}-{span[-1]}", "Accept-Encoding": "identity"},
            timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT,
            retry_on_status_codes=_RETRIED_STATUSES,
            **({} if reconnect else {"retry_on_exceptions": ()}),  # type: ignore[arg-type]
        ) as response:
            utils.hf_raise_for_status(response)
            if not response.headers.get("Content-Range", "").startswith(f"bytes {span[0]}-"):
                raise NoRangesError
            try:
                for chunk in response.iter_bytes():
                    yield chunk[: len(span)]
                    if not (span := span[len(chunk) :]):
                        return
            except Exception as error:  # which HTTP library raises it depends on the client's age
                broken = error
        if span == asked:
            raise broken or ConnectionError("the server sent nothing")
