"""Fetch a pretrained model's files once, check them, and find them offline ever after.

A pinned file is asked for by its commit, but known by its SHA-256. So a copy that was cached under
another commit serves too, as does a mirror that has only the main branch.

Code that needs only some of a file's tensors asks for a shard. It gets the whole file instead if
that is in the cache already, or if the server sends no ranges.
"""

import contextlib
import errno
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from http import HTTPStatus
from pathlib import Path
from typing import Literal

from cutline.encoders import shards
from cutline.encoders.checksums import Content, damage
from cutline.encoders.shards import NoRangesError, Shard
from cutline.errors import CutlineError
from cutline.paths import cache_folder

SIGLIP2 = "google/siglip2-base-patch16-224"
SMOLVLM = "HuggingFaceTB/SmolVLM-500M-Instruct"
VGG16 = "timm/vgg16.tv_in1k"

WEIGHTS = "model.safetensors"
# In a folder of their own, so that no program that reads every *.safetensors of a model meets them.
IMAGE_TOWER, TEXT_TOWER = "cutline/image-tower.safetensors", "cutline/text-tower.safetensors"
_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.EROFS)


@dataclass(frozen=True)
class Pin:
    revision: str  # a commit on the hub
    files: Mapping[str, Content]
    shards: Mapping[str, Shard] = field(default_factory=dict)  # all that Cutline reads of WEIGHTS


_SIGLIP2_HEADER = Content(
    49_024, "167617e55db5fb474d2078c2644c8cf53bc326a7a79b738054dd1f6acdd00777"
)
PINS = {
    SIGLIP2: Pin(
        "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
        {
            WEIGHTS: Content(
                1_500_800_904, "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b"
            ),
            "tokenizer.model": Content(
                4_241_003, "61a7b147390c64585d6c3543dd6fc636906c9af3865a5548f27f31aee1d4c8e2"
            ),
        },
        {
            IMAGE_TOWER: Shard(
                "vision_model.",
                _SIGLIP2_HEADER,
                Content(
                    371_561_656, "90606105a4ffa90ac44b99a01272f8cbbe7632ec56a4c7dfe09ae0501682807d"
                ),
            ),
            # With the whole token table: to ask for some of its rows would give a text away.
            TEXT_TOWER: Shard(
                "text_model.",
                _SIGLIP2_HEADER,
                Content(
                    1_129_238_536,
                    "3e2fd12b74a478617973c3176d10df9f22f1fe59af0b3b5ecc35297dd4e45d2d",
                ),
            ),
        },
    ),
    SMOLVLM: Pin(
        "753c1752602b5e739af7a7fa6947a635051897a3",
        {
            WEIGHTS: Content(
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
            WEIGHTS: Content(
                553_432_986, "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8"
            ),
        },
    ),
}


@dataclass(frozen=True)
class Fetched:
    """One file that `fetch` made sure of."""

    model: str
    filename: str
    path: Path
    outcome: Literal["present", "downloaded", "repaired"]
    verified: bool = False  # whether there was a SHA-256 to compare it with


def revision_of(model: str) -> str | None:
    """The pinned commit; None for a folder, or a model that is not pinned."""
    return PINS[model].revision if model in PINS else None


def model_file(model: str, filename: str) -> Path:
    """One file of a model, named by its hub id or its folder. A pinned file is checked."""
    found = _obtain(model, filename)
    content = _pinned_content(model, found.filename)
    if content and (wrong := damage(found.path, content)):
        raise CutlineError(
            f"{found.filename} of the model {model} is damaged: {found.path} {wrong}. "
            "To fetch it again, run: cutline download"
        )
    return found.path


def fetch(model: str, filename: str) -> Fetched:
    """Like `model_file`, but every byte is read, and a damaged file is downloaded again."""
    found = _obtain(model, filename)
    if _is_folder(model) or (content := _expected(found)) is None:
        return found
    if not damage(found.path, content, thorough=True):
        return replace(found, verified=True)
    found.path.unlink(missing_ok=True)
    found = _download(model, found.filename, force=True)
    if (content := _expected(found)) and (wrong := damage(found.path, content, thorough=True)):
        raise CutlineError(
            f"{found.filename} of the model {model} was downloaded again, and still {wrong}; "
            f"{shards.ADVICE}"
        )
    _drop_compiled_graphs(model)
    return replace(found, outcome="repaired", verified=bool(content))


def fetch_pinned(model: str) -> Iterator[Fetched]:
    """`fetch` all that Cutline reads of a pinned model."""
    pin = PINS[model]
    for shard in pin.shards:
        yield (found := fetch(model, shard))
        if found.filename == WEIGHTS:  # it stands in for the other shards too
            break
    yield from (fetch(model, name) for name in pin.files if not (pin.shards and name == WEIGHTS))


def cached_file(model: str, filename: str) -> Path | None:
    """Where the hub's cache has this file, damaged or not. No connection is attempted."""
    import huggingface_hub as hub

    with contextlib.suppress(ValueError):  # not a hub id, which `_download` will say
        found = hub.try_to_load_from_cache(model, filename, revision=revision_of(model))
        if isinstance(found, str):
            return Path(found)
    if (content := _pinned_content(model, filename)) is None:
        return None
    others = (path for path in _snapshots(model).glob(f"*/{filename}") if path.is_file())
    return next((path for path in others if not damage(path, content)), None)


def _obtain(model: str, filename: str) -> Fetched:
    """The file, or the whole of which it is a shard, unchecked."""
    if _is_folder(model):
        if not (Path(model) / filename).is_file():
            raise CutlineError(f"the model folder {model} has no {filename}")
        return Fetched(model, filename, Path(model) / filename, "present")
    for name in (WEIGHTS, filename) if _shard(model, filename) else (filename,):
        if path := cached_file(model, name):
            return Fetched(model, name, path, "present")
    return _download(model, filename)


def _snapshots(model: str) -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE, f"models--{model.replace('/', '--')}", "snapshots")


def _is_folder(model: str) -> bool:
    return model not in PINS and Path(model).is_dir()


def _shard(model: str, filename: str) -> Shard | None:
    return PINS[model].shards.get(filename) if model in PINS else None


def _pinned_content(model: str, filename: str) -> Content | None:
    if shard := _shard(model, filename):
        return shard.content
    return PINS[model].files.get(filename) if model in PINS else None


def _expected(file: Fetched) -> Content | None:
    """What is pinned; or else, as the hub's cache names a large file by its SHA-256, that."""
    if pinned := _pinned_content(file.model, file.filename):
        return pinned
    name = file.path.resolve().name
    return Content(file.path.stat().st_size, name) if re.fullmatch("[0-9a-f]{64}", name) else None


def _download(model: str, filename: str, force: bool = False) -> Fetched:
    import huggingface_hub as hub

    hub.constants.HF_HUB_DISABLE_TELEMETRY = True  # in case a program loaded it before Cutline

    def at(revision: str | None) -> Fetched:
        name = filename
        if shard := _shard(model, filename):
            path = _snapshots(model) / PINS[model].revision / filename
            try:
                shards.download(hub.hf_hub_url(model, WEIGHTS, revision=revision), shard, path)
                return Fetched(model, filename, path, "downloaded")
            except NoRangesError:
                name = WEIGHTS
        path = Path(hub.hf_hub_download(model, name, revision=revision, force_download=force))
        return Fetched(model, name, path, "downloaded")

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
    if isinstance(error, CutlineError):
        return str(error)
    if isinstance(error, OSError) and error.errno in _DISK_ERRORS:
        return f"{error}. Make room, or set HF_HOME to a folder that you can write to"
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


def _drop_compiled_graphs(model: str) -> None:
    """A failing disk changes no time, so its damage may have reached a graph unseen."""
    if revision := revision_of(model):
        for graph in cache_folder().glob(f"*{revision}*.blob"):
            with contextlib.suppress(OSError):
                graph.unlink()
