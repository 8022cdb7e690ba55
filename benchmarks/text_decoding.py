"""How often is a small table in a legacy encoding read right, refused, or misread?

    python benchmarks/text_decoding.py /usr/share/locale

The captions are translated messages of 15 to 90 characters from the system's gettext catalogues.
Only those with a character beyond ASCII are used.
"""

import argparse
import gettext
import random
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

from cutline.errors import FormatError
from cutline.formats.files import to_text

LANGUAGES = {
    "cp1252": "ca da de es fi fr is it nb nl pt sv",
    "cp1250": "cs hr hu pl sk sl",
    "cp1251": "bg ru sr uk",
    "cp1253": "el",
    "cp1254": "tr",
    "cp1255": "he",
    "cp1256": "ar",
    "cp1257": "et lt lv",
    "cp874": "th",
    "cp932": "ja",
    "cp949": "ko",
    "cp950": "zh_TW",
    "gbk": "zh_CN",
    "koi8-r": "ru",
    "mac_roman": "de es fr",
}
CATALOGUES = ("glib20", "gtk30-properties", "kstars", "system-config-printer", "tuxpaint")
ROWS, TABLES = (1, 3, 20), 20


def messages(folder: Path, encoding: str) -> list[str]:
    found = set()
    for name in CATALOGUES:
        with suppress(OSError, IndexError), (folder / f"{name}.mo").open("rb") as file:
            found |= set(gettext.GNUTranslations(file)._catalog.values())
    return sorted(
        text
        for text in found
        if re.fullmatch(r'[^%<_\n"]{15,90}', text)
        and not text.isascii()
        and text.encode(encoding, "replace").decode(encoding) == text
    )


def outcome(table: str, encoding: str) -> str:
    try:
        return "right" if to_text(table.encode(encoding)) == table else "misread"
    except FormatError:
        return "refused"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locales", type=Path)
    locales, chance, counts = parser.parse_args().locales, random.Random(0), Counter()
    for encoding, languages in LANGUAGES.items():
        for language in languages.split():
            texts = messages(locales / language / "LC_MESSAGES", encoding)
            for rows in ROWS * TABLES if len(texts) > max(ROWS) else ():
                cells = enumerate(chance.sample(texts, rows))
                table = "image,caption\r\n" + "".join(f'{n}.jpg,"{text}"\r\n' for n, text in cells)
                counts[encoding == "cp1252", rows, outcome(table, encoding)] += 1
    print("| Encoding | Rows | Right | Refused | Misread |\n|---|--:|--:|--:|--:|")
    for western in (True, False):
        for rows in ROWS:
            figures = (str(counts[western, rows, kind]) for kind in ("right", "refused", "misread"))
            print(f"| {'Windows-1252' if western else 'Others'} | {rows} | {' | '.join(figures)} |")


if __name__ == "__main__":
    main()
