"""Text in, in the right encoding or not at all; and whole files out."""

import codecs
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cutline.errors import FormatError

MAX_TEXT_BYTES = 1024**3
MAX_SIDECAR_BYTES = 16 * 1024**2  # develop settings with masks run to megabytes
MAX_CAPTION_CHARS = 20_000

_MARKS = {
    codecs.BOM_UTF8: "UTF-8",
    **dict.fromkeys((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "UTF-32"),
    **dict.fromkeys((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "UTF-16"),
}
_ADVICE = "save the file as UTF-8, or name its encoding with --encoding"


def read_bytes(path: Path, limit: int) -> bytes:
    if (size := path.stat().st_size) > limit:
        raise FormatError(f"{size:,} bytes is over the limit of {limit >> 20:,} MiB for this file")
    return path.read_bytes()


def read_text(path: Path, encoding: str | None = None, limit: int = MAX_TEXT_BYTES) -> str:
    return to_text(read_bytes(path, limit), encoding)


def lines(text: str) -> Iterator[str]:
    """With their ends. Unlike `str.splitlines`, lazy, and U+2028 ends nothing."""
    return (match[0] for match in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))


def one_line(text: str) -> str:
    """Line breaks, and what XML or UTF-8 cannot hold, as single spaces; the rest unchanged."""
    return re.sub(r"[\x00-\x20\x7f\x85\u2028\u2029\ud800-\udfff\ufffe\uffff]+", " ", text).strip()


def printable(text: str) -> str:
    """What XML cannot hold as spaces. Line breaks stay."""
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", " ", text)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden name to write to, which takes the place of `path` only if the block succeeds."""
    path = Path(os.path.realpath(path))  # write through a link, and keep it
    partial = _partial(path)
    try:
        yield partial
        _flush(partial)
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def rewriting(path: Path, keep_date: bool = False) -> Iterator[Path]:
    """As `replacing`, for a person's file: its owner, attributes and hard links are kept too."""
    path = Path(os.path.realpath(path))
    old = path.stat() if path.exists() else None
    partial, spare = _partial(path), path.with_name(f"{path.name}.cutline-new")
    if os.path.lexists(spare):
        raise FormatError(f"a write was cut short; copy {spare.name} over it, then remove that")
    try:
        yield partial
        _flush(partial)
        if old is None or (old.st_nlink == 1 and _copy_identity(path, partial)):
            partial.replace(path)
        else:
            # Only the file itself has them. Until it is whole again, a spare stands beside it.
            with path.open("r+b") as file, partial.replace(spare).open("rb") as source:
                shutil.copyfileobj(source, file)
                file.truncate()
            _flush(path)
            spare.unlink()
        if old and keep_date:
            with suppress(PermissionError):  # only the owner may set it
                os.utime(path, ns=(old.st_atime_ns, old.st_mtime_ns))
    finally:
        partial.unlink(missing_ok=True)


def _copy_identity(source: Path, target: Path) -> bool:
    """Whether the owner, extended attributes (ACLs among them) and mode could all be copied."""
    if not hasattr(os, "listxattr"):  # Python reaches them only on Linux
        return False
    status = source.stat()
    try:
        os.chown(target, status.st_uid, status.st_gid)
        for name in os.listxattr(source):
            os.setxattr(target, name, os.getxattr(source, name))
        shutil.copymode(source, target)
    except OSError:
        return False
    return True


def _partial(path: Path) -> Path:
    return path.with_name(f".cutline-{secrets.token_hex(6)}.part")


def _flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(data)


def rewrite_bytes(path: Path, data: bytes) -> None:
    with rewriting(path) as partial:
        partial.write_bytes(data)


def cause(error: Exception) -> str:
    """For a message that names the file already."""
    return getattr(error, "strerror", None) or str(error)


def to_text(data: bytes, encoding: str | None = None) -> str:
    """What is plainly Unicode is read as that, since one folder's sidecars may be of both kinds."""
    is_wide = b"\0" in data[:4096]
    if not is_wide and not (encoding and data.isascii()):
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig")
    marked = next((name for mark, name in _MARKS.items() if data.startswith(mark)), None)
    encoding = marked or encoding or _detect(data, is_wide)
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise FormatError(f"--encoding {encoding} is unknown; try cp1251 or shift_jis") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise FormatError(f"line {line} is not {encoding}; {_ADVICE}") from None


def _detect(data: bytes, is_wide: bool) -> str:
    """chardet's answer, unless chardet is unsure of it or it would garble some UTF-8."""
    import chardet

    # File names and numbers would drown the few bytes that tell an encoding.
    lines = [] if is_wide else [line for line in data.splitlines() if not line.isascii()]
    cells = [cell for line in lines for cell in re.split(rb'[,;\t"]', line) if not cell.isascii()]
    sample = b"\n".join(cells) or data
    eras = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_MAC
    guess = chardet.detect(sample, encoding_era=eras, prefer_superset=True, no_match_encoding=None)
    if (name := guess["encoding"]) is None:
        raise FormatError("is not text in any known encoding")
    if cells and (_is_mostly_utf8(sample) or any(map(_is_utf8, cells))):
        line = next(n for n, text in enumerate(data.split(b"\n"), 1) if not _is_utf8(text))
        raise FormatError(f"line {line} is not UTF-8 (perhaps {name}), but some text is; {_ADVICE}")
    # Excel writes Windows-1252, often with too few accents for any detector to be sure.
    is_western = sample.decode(name, "replace") == sample.decode("cp1252", "replace")
    if guess["confidence"] < chardet.MINIMUM_THRESHOLD and not is_western:
        raise FormatError(f"too short to tell whether it is {name} or Windows-1252; {_ADVICE}")
    return name


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data


def _is_mostly_utf8(data: bytes) -> bool:
    """Among the characters beyond ASCII."""
    beyond = re.sub(r"[\0-\x7f]+", "", data.decode(errors="replace"))
    return 2 * beyond.count("\ufffd") < len(beyond)
