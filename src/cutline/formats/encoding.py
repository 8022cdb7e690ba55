"""Bytes as text: the right text, or a refusal that names the cause."""

import codecs
import re
from contextlib import suppress

from cutline.errors import FormatError

_MARKS = {
    codecs.BOM_UTF8: "UTF-8",
    **dict.fromkeys((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "UTF-32"),
    **dict.fromkeys((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "UTF-16"),
}
_ADVICE = "save the file as UTF-8, or name its encoding with --encoding"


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
