"""Bytes as text: the right text, or a refusal."""

import codecs
import re
from contextlib import suppress

from cutline.errors import FormatError

_WESTERN = "Windows-1252"
# How many times likelier than Windows-1252 the detector must find another encoding. A few accents
# fit several alike, and then Excel's usual one is meant. Between the two, the user has to say.
_TIED, _CLEAR = 1.2, 2.5
_FAINT, _SURE = 0.01, 0.2  # chardet's confidence, which stays far below 1 for legacy encodings
_ADVICE = "save the file as UTF-8, or name its encoding with --encoding"


def to_text(data: bytes, encoding: str | None = None) -> str:
    """What is plainly Unicode is read as that, since one folder's sidecars may be of both kinds."""
    if data.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = None
    if b"\0" not in data[:4096] and not (encoding and data.isascii()):
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig")
    encoding = encoding or _detect(data)
    try:
        return data.decode(encoding)
    except LookupError:
        raise FormatError(f"--encoding {encoding} is unknown; try cp1251 or shift_jis") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise FormatError(f"line {line} is not {encoding}; {_ADVICE}") from None


def _detect(data: bytes) -> str:
    import chardet

    is_wide = b"\0" in data[:4096] or data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    telling = [] if is_wide else [line for line in data.splitlines() if not line.isascii()]
    guesses = chardet.detect_all(
        b"\n".join(telling) or data,
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_MAC,
        prefer_superset=True,
    )
    best, confidence = guesses[0]["encoding"], guesses[0]["confidence"]
    # Any other reading would garble a line of UTF-8. Half of a Shift JIS line can pass for that.
    if max(map(_share_of_utf8, telling), default=0) >= (1 if confidence > _SURE else 0.5):
        return "UTF-8"
    if best is None:
        raise FormatError("is not text in any known encoding")
    western = next((g["confidence"] for g in guesses if g["encoding"] == _WESTERN), 0.0)
    if confidence > max(_CLEAR * western, _FAINT):
        return best
    is_same = data.decode(best, "replace") == data.decode(_WESTERN, "replace")
    if is_same or confidence <= _TIED * western:
        return _WESTERN
    raise FormatError(f"could be {best} or {_WESTERN}; {_ADVICE}")


def _share_of_utf8(line: bytes) -> float:
    """Among the characters that are not ASCII."""
    text = line.decode(errors="replace")
    # Not U+07C0 to U+07FF, which is what Windows-1252's ß before a quotation mark passes for.
    valid = len(re.findall(r"[^\x00-\x7f\u07c0-\u07ff\ufffd]", text))
    return valid and valid / (valid + text.count("\ufffd"))
