"""Guess whether a camera or a program wrote a text, rather than a person.

The guess decides what is learnt and which pictures count as captioned. It can be wrong, so a
description that it lets a caption replace is kept in `cutline:Replaced`.
"""

import re
from collections.abc import Iterable

# Each alternative is the whole text: a person's words after it make the text theirs.
_PLACEHOLDER = re.compile(
    r"""[\s!-/:-@\[-`{-~]*(
      (?-i:([A-Z]+\ ){0,2}(DIGITAL\ (STILL\ |VIDEO\ )?CAMERA|DSC|CSC)) | digital\ (still\ )?camera
    | (olympus|minolta|kodak|sanyo|samsung|sony|pentax|casio|vivitar)
        \ (digital\ camera|camera\ pictures|dsc|csc) | (?-i:SAMSUNG)
    | <(samsung|kenox|digimax|vluu)\ [^>]*> | exif[\ _]?jpeg\w* | dcf\ [\d.]+
    | dcim[\\/\d]\S* | (img|dsc[nf]?|dji|pict|pxl|gopr)[_-]?\d{4,}[\d_]* | [0-9a-f-]{32,}
    | \S+\.(jpe?g|png|tiff?|heic|dng)
    | default | untitled | screenshot | null | none | undefined | unknown | n/a
    | (image\ )?description | my\ beautiful\ picture | created\ with\ (the\ )?gimp
    | processed\ with\ vsco(cam)?(\ with\ \S+\ preset)?
    | (?-i:cof|dav|sdr|hdr|mde|nor|oznor|ozedf|rhdr|rbt|ptr|fbt|bty|edf)
    )?[\s!-/:-@\[-`{-~]*""",
    re.IGNORECASE | re.VERBOSE,
)
_MAX_PLACEHOLDER_CHARS = 200
_SETTING = re.compile(r"\b[\w.]{1,60} ?= ?[^\s,;]+|\b[A-Za-z]\w{0,60}: *-?\d[\w.]*")
_STRUCTURED = re.compile(r'\{\s*"|\[\s*\{|<\?xml|<OME\b')
_CAMERA_WORDS = {"digital", "still", "camera", "image", "picture", "dsc"}
# Most comments are signatures of encoders, so a comment has to look like a sentence.
_SIGNATURE = re.compile(
    r"""\b(jpe?g\w*|gimp|photoshop|paint\.net|imagemagick|graphicsmagick|matplotlib|ezgif)\b
    | ^(created|generated|produced|written|compressed|optimi[sz]ed|converted|encoded|edited)
        \ (by|with|using)\b
    | ^(©|\(c\)|copyright\b|file\ source:|user\ comments?$) | \((r|tm)\) | \bv\ ?\d+\.\d
    | \b(inc|ltd|digital\ imaging)\b
    | \b0x[0-9a-f]{6} | [a-z]\d+\.\d+\.\d | [\x00-\x08\x0e-\x1f\ufffd]
    | (?-i:^[A-Z]{4,}:|^(?![A-Z]?[a-z]+[.!]?$)[!-~]+$)""",
    re.IGNORECASE | re.VERBOSE,
)


def is_boilerplate(text: str, camera: Iterable[str] = ()) -> bool:
    """Of a description. `camera` holds the make, model and software that the file names."""
    words = set(re.findall(r"\w+", text.casefold()))
    named = set(re.findall(r"\w+", " ".join(camera).casefold()))
    return (
        is_data(text)
        or (len(text) < _MAX_PLACEHOLDER_CHARS and bool(_PLACEHOLDER.fullmatch(text)))
        or bool(words & named and words <= named | _CAMERA_WORDS)
    )


def is_data(text: str) -> bool:
    """JSON, XML, or mostly `name=value`: a program may need it to read the picture."""
    settings = _SETTING.findall(text)
    several = len(settings) > 1 or "=" in text
    return bool(_STRUCTURED.match(text)) or (several and 2 * len("".join(settings)) > len(text))


def is_signature(comment: str, camera: Iterable[str] = ()) -> bool:
    """Of a JPEG, PNG, GIF or EXIF comment, which Cutline never replaces."""
    settings = len(_SETTING.findall(comment))
    return settings > 1 or bool(_SIGNATURE.search(comment)) or is_boilerplate(comment, camera)
