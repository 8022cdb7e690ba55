"""Put Cutline's keywords beside a picture, or inside it, and leave its captions as they are."""

import re
from collections.abc import Sequence
from pathlib import Path

from cutline.errors import FormatError
from cutline.formats import provenance
from cutline.formats.files import cause, lines, one_line
from cutline.formats.sidecars import reading
from cutline.formats.sidecars.saving import SidecarWriter, write_marked


class KeywordWriter(SidecarWriter):
    """In XMP they are listed in `cutline:Added`. In a text sidecar they are a marked last line."""

    kept_reason = "already tagged"

    def write_keywords(
        self, image: Path, keywords: Sequence[str], *, dry_run: bool = False
    ) -> list[Path]:
        """In place of Cutline's earlier ones. The files that change."""
        try:
            if self.options.kind != "txt":
                return self._write_lists(image, keywords, dry_run)
            self._check(image)
            return self._write_line(image, ", ".join(keywords), dry_run)
        except OSError as error:
            raise FormatError(f"cannot write the keywords: {cause(error)}") from error

    def _is_done(self, image: Path) -> bool:
        targets = self.targets(image)
        if self.options.kind == "txt":
            is_tagged = bool(reading.in_text(targets).keywords)
        else:
            is_tagged = all(map(self._added, targets))
        return is_tagged and not self.options.overwrite

    def _write_line(self, image: Path, line: str, dry_run: bool) -> list[Path]:
        """Every other line keeps its bytes."""
        [target] = self.targets(image)
        old = reading.packet(target).decode(errors="replace")
        if "\ufffd" in old or "\0" in old:
            raise FormatError(f"{target.name} is not UTF-8, and appending could garble it")
        earlier, mark = reading.in_text([target]).keywords, "\ufeff" * old.startswith("\ufeff")
        kept = [text for text in lines(old.removeprefix(mark)) if one_line(text) not in earlier]
        marks = provenance.recorded(target).difference(*map(reading.keyword_marks, earlier))
        if adds := bool(line) and line not in map(one_line, kept):  # a person's line stays theirs
            ending = found[0] if (found := re.search(r"\r\n?|\n", old)) else "\n"
            kept += [ending] if kept and not kept[-1].endswith(("\r", "\n")) else []
            kept.append(line + ending)
            marks |= reading.keyword_marks(line)
        if (new := mark + "".join(kept)) == old:
            return []
        if not dry_run:
            write_marked(target, new, marks)
            if adds:
                provenance.remember(image, line, target.stat().st_mtime_ns)
        return [target]
