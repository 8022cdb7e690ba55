"""Fetch a pretrained model's files once, check them, and find them offline ever after.

A pinned file is asked for by its commit, but known by its SHA-256. So a copy that was cached under
another commit serves too, as does a mirror that has only the main branch.
"""

import contextlib
import hashlib
import os
import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Literal, NamedTuple

import platformdirs

from cutline.errors import CutlineError

SIGLIP2 = "google/siglip2-base-patch16-224"
SMOLVLM = "HuggingFaceTB/SmolVLM-500M-Instruct"
VGG16 = "timm/vgg16.tv_in1k"


class Content(NamedTuple):
    size_bytes: int
    sha256: str


@dataclass(frozen=True)
class Pin:
    revision: str  # a commit on the hub
    files: Mapping[str, Content]


PINS = {
    SIGLIP2: Pin(
        "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
        {
            "model.safetensors": Content(
                1_500_800_904, "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b"
            ),
            "tokenizer.model": Content(
                4_241_003, "61a7b147390c64585d6c3543dd6fc636906c9af3865a5548f27f31aee1d4c8e2"
            ),
        },
    ),
    SMOLVLM: Pin(
        "753c1752602b5e739af7a7fa6947a635051897a3",
        {
            "model.safetensors": Content(
                1_015_025_832, "d05b567eeaf534e83d375551f068ed57b5f52d37c657197f644af5ef9db091a2"
            ),
            "tokenizer.json": Content(
                3_548_256, "5ece781dc8d2b2f3e2f289ca0ae50b17cfc27dd27bfe7971bb8241e0b964331a"
            ),
            "config.json": Content(
                7_339, "daacbbca6af3c34e50466c72aed2df4553a08084f6a0551d4ae420a241cb66c6"
            ),
        },
    ),
    VGG16: Pin(
        "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
        {
            "model.safetensors": Content(
                553_432_986, "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8"
            ),
        },
    ),
}

_hashing = threading.Lock()
_intact_stamps: set[str] = set()  # spares hashing again where the cache folder is read-only


@dataclass(frozen=True)
class Fetched:
    """One file that `fetch` made sure of."""

    model: str
    filename: str
    path: Path
    outcome: Literal["present", "downloaded", "repaired"]
    verified: bool  # whether there was a SHA-256 to compare it with


def revision_of(model: str) -> str | None:
    """The pinned commit; None for a folder, or a model that is not pinned."""
    return PINS[model].revision if model in PINS else None


def model_file(model: str, filename: str) -> Path:
    """One file of a model, named by its hub id or its folder. A pinned file is checked."""
    if _is_folder(model):
        if not (Path(model) / filename).is_file():
            raise CutlineError(f"the model folder {model} has no {filename}")
        return Path(model) / filename
    path = cached_file(model, filename) or _download(model, filename)
    content = _pinned_content(model, filename)
    if content and (damage := _damage(path, content)):
        raise CutlineError(
            f"{filename} of the model {model} is damaged: {path} {damage}. "
            "To fetch it again, run: cutline download"
        )
    return path


def fetch(model: str, filename: str) -> Fetched:
    """Like `model_file`, but every byte is read, and a damaged file is downloaded again."""
    if _is_folder(model):
        return Fetched(model, filename, model_file(model, filename), "present", verified=False)
    cached = cached_file(model, filename)
    path = cached or _download(model, filename)
    content = _pinned_content(model, filename) or _content_by_name(path)
    if content is None or not _damage(path, content, thorough=True):
        return Fetched(model, filename, path, "present" if cached else "downloaded", bool(content))
    path.unlink()
    path = _download(model, filename, force=True)
    content = _pinned_content(model, filename) or _content_by_name(path)
    if content and (damage := _damage(path, content, thorough=True)):
        raise CutlineError(
            f"{filename} of the model {model} was downloaded again, and still {damage}; check the "
            "disk, and any proxy or mirror (HF_ENDPOINT)"
        )
    _drop_compiled_graphs(model)
    return Fetched(model, filename, path, "repaired", bool(content))


def cached_file(model: str, filename: str) -> Path | None:
    """Where the hub's cache has this file, damaged or not. No connection is attempted."""
    import huggingface_hub as hub

    with contextlib.suppress(ValueError):  # not a hub id, which `_download` will say
        found = hub.try_to_load_from_cache(model, filename, revision=revision_of(model))
        if isinstance(found, str):
            return Path(found)
    if (content := _pinned_content(model, filename)) is None:
        return None
    snapshots = Path(hub.constants.HF_HUB_CACHE, f"models--{model.replace('/', '--')}", "snapshots")
    others = (path for path in snapshots.glob(f"*/{filename}") if path.is_file())
    return next((path for path in others if not _damage(path, content)), None)


def _is_folder(model: str) -> bool:
    return model not in PINS and Path(model).is_dir()


def _pinned_content(model: str, filename: str) -> Content | None:
    return PINS[model].files.get(filename) if model in PINS else None


def _content_by_name(path: Path) -> Content | None:
    """The hub's cache names a large file by its SHA-256."""
    name = path.resolve().name
    return Content(path.stat().st_size, name) if re.fullmatch("[0-9a-f]{64}", name) else None


def _download(model: str, filename: str, force: bool = False) -> Path:
    import huggingface_hub as hub

    def at(revision: str | None) -> Path:
        return Path(hub.hf_hub_download(model, filename, revision=revision, force_download=force))

    try:
        try:
            return at(revision_of(model))
        except Exception as error:
            if _status(error) != HTTPStatus.NOT_FOUND or not _pinned_content(model, filename):
                raise
        return at("main")  # the caller checks that it holds the pinned bytes
    except Exception as error:  # the hub client raises its own, its HTTP library's and OSError
        raise CutlineError(
            f"could not download {filename} of the model {model}: {_explained(error)}"
        ) from error


def _status(error: BaseException | None) -> int | None:
    """The hub's answer, which its client may have wrapped in advice about the connection."""
    while error is not None:
        if status := getattr(getattr(error, "response", None), "status_code", None):
            return int(status)
        error = error.__cause__
    return None


def _explained(error: Exception) -> str:
    status = _status(error)
    if status == HTTPStatus.TOO_MANY_REQUESTS:
        return (
            "the hub is limiting requests (HTTP 429). Wait a few minutes and try again, "
            "or set HF_TOKEN for a higher limit"
        )
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
        return (
            f"the hub has no such file, or refuses it (HTTP {status}). Check the name, and HF_TOKEN"
        )
    if status is not None:
        return f"the hub answered HTTP {status}. Try again later"
    cause = str(error.__cause__ or error).strip().partition("\n")[0] or type(error).__name__
    return f"{cause.rstrip('.')}. It is needed once: with a connection, run cutline download"


def _damage(path: Path, expected: Content, thorough: bool = False) -> str | None:
    """What is wrong with a file. Unless `thorough`, one unchanged since it passed is not read."""
    status = path.stat()
    if status.st_size != expected.size_bytes:
        return f"has {status.st_size:,} bytes, not {expected.size_bytes:,}"
    # Unlike the modification time, the change time cannot be set back by a copying tool.
    stamp = f"{expected.sha256} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    record = _cache_folder() / "verified" / hashlib.sha256(bytes(path.resolve())).hexdigest()
    with _hashing:
        if not thorough and (stamp in _intact_stamps or _recorded(record) == stamp):
            return None
        with path.open("rb") as file:
            found = hashlib.file_digest(file, "sha256").hexdigest()
        if found != expected.sha256:
            _intact_stamps.discard(stamp)
            with contextlib.suppress(OSError):
                record.unlink()
            return f"has SHA-256 {found[:12]}, not {expected.sha256[:12]}"
        _intact_stamps.add(stamp)
        with contextlib.suppress(OSError):
            record.parent.mkdir(parents=True, exist_ok=True)
            record.write_text(stamp)
    return None


def _recorded(record: Path) -> str | None:
    try:
        return record.read_text(errors="replace")
    except OSError:
        return None


def _drop_compiled_graphs(model: str) -> None:
    """A failing disk changes no time, so its damage may have reached a graph unseen."""
    if revision := revision_of(model):
        for graph in _cache_folder().glob(f"*{revision}*.blob"):
            with contextlib.suppress(OSError):
                graph.unlink()


def _cache_folder() -> Path:
    return Path(os.environ.get("CUTLINE_CACHE") or platformdirs.user_cache_dir("cutline"))
