"""Tell what may be a password, a key or an account number. In doubt, it is."""

import re
import unicodedata
from collections.abc import Sequence

from cutline.reading.page import Line

_LABEL = re.compile(
    r"""\b(?:
        pass\ ?(?:word|phrase|code|key)s? | pass$ | passwd | pwd? | pin | secrets? | tokens?
        | wi-?fi | wlan | wpa\d? | otp | 2fa | cv[vc] | iban | ssn | credentials?
        | mnemonic | user\ ?(?:name|id)
        | (?:api|access|activation|backup|door|gate|licen[cs]e|network|private|product|recovery
            |security|seed|verification|voucher)\ ?(?:key|code|phrase|word)s?
        | (?:account|acct|card|member|passport|policy|routing|serial)\ ?(?:number|no|id)
        | \w*passwort | kennwort | contrase[nñ]a | clave | mot\ de\ passe | senha | wachtwoord
        | l[oö]senord | has[lł]o
    )\b
    | \b(?:key|code|pass|login|account|combination)\b(?=\ ?[:=\#] | \ is\b | \ \d)
    | 密[码碼] | 口令 | パスワード | 暗証番号""",
    re.IGNORECASE | re.VERBOSE,
)
_HARMLESS = re.compile(
    r"""(?<![^\s(])(?:
        (?:1[5-9]|20)\d\d(?:\ ?[-–/]\ ?(?:19|20)?\d\d)?s?   # a year, a decade or a span of years
        | \d{1,3}(?:,\d{3}){1,2} | \d{1,3}(?:st|nd|rd|th) | COVID-19
    )\b(?![-\ ]?\d)""",
    re.IGNORECASE | re.VERBOSE,
)
_SHAPE = re.compile(
    r"""(?:\d[-.\ /]?){5}                            # a long number, however it is grouped
    | (?<!\S)(?=[!-~]*\d)(?=[!-~]*[A-Za-z])[!-~]{6}  # letters mixed with digits
    | [!-~]{26} | (?:[a-z][A-Z][A-Za-z]*?){3}        # too long for a word, or in random case
    | [A-Z]{4,}(?:-[A-Z]{4,}){2}                     # a code in groups
    | \w[@=$^*\#!\\]\w | :// | [*•●]{2}""",
    re.VERBOSE,
)
_REACH = 3  # line heights from a label to the value below it


def is_secret(text: str) -> bool:
    """Whether it has a secret's shape, or goes on after a word such as "password"."""
    label = _LABEL.search(plain := _plain(text))
    has_value = label is not None and any(map(str.isalnum, plain[label.end() :]))
    shape = _SHAPE.search(_HARMLESS.sub("", unicodedata.normalize("NFKC", text)))
    return has_value or shape is not None


def secret_lines(lines: Sequence[Line]) -> set[Line]:
    """Those that are secret in themselves, and those that stand where a label's value would."""
    labels = [line for line in lines if _LABEL.search(_plain(line.text))]
    return {
        line
        for line in lines
        if is_secret(line.text) or any(_follows(line, label) for label in labels)
    }


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("_", " ")


def _follows(line: Line, label: Line) -> bool:
    """Beside it, just below it, in its column as in a table, or further on in small letters."""
    if line.box.y <= label.box.top:
        return False
    if line.box.y < label.box.bottom:
        return line.box.left > label.box.left
    is_near = line.box.top - label.box.bottom < _REACH * label.thickness_px
    # "Passwords - Notes" is a window's title, or has its value. It heads no column.
    is_in_column = line.box.overlaps(label.box) and not re.search(r" [-–—] \w+$", label.text)
    return is_near or is_in_column or not line.text[:1].isupper()
