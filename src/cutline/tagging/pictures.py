"""Keywords alone for files and folders, from the encoder and the tagger."""

import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from cutline.encoders import Picture, encode_ahead, load_encoder
from cutline.encoders.hub import SIGLIP2
from cutline.encoders.pixels import is_blank
from cutline.errors import FormatError, ImageError
from cutline.formats import Report, WriteOptions, find_images
from cutline.formats.sidecars.keyword_saving import KeywordWriter
from cutline.formats.sidecars.saving import Kind, sweep
from cutline.store.cache import Database, Vectors
from cutline.tagging.keywords import keywords_alone
from cutline.tagging.tagger import load_tagger


@dataclass(frozen=True)
class Tagged:
    image: Path
    keywords: tuple[str, ...] = ()  # likeliest first
    written: tuple[Path, ...] = ()  # the files that changed, or in a dry run would
    error: str | None = None


def tag(*paths: str | os.PathLike[str], **options: Any) -> list[Tagged]:
    """Tag pictures and folders of them. The options are `Tagging`'s."""
    return list(Tagging(*paths, **options))


class Tagging:
    """One run. It finds its pictures when it is made, and tags them as it is iterated over."""

    def __init__(
        self,
        *paths: str | os.PathLike[str],
        write: Kind | None = None,
        overwrite: Literal["machine"] | None = None,
        extension: str | None = None,
        naming: Literal["full", "stem"] = "full",
        encoding: str | None = None,
        dry_run: bool = False,
        device: str = "auto",
    ) -> None:
        self._writer = None
        if write:
            self._writer = KeywordWriter(
                WriteOptions(
                    write, overwrite, extension=extension, naming=naming, encoding=encoding
                )
            )
        elif overwrite or extension or naming != "full":
            raise FormatError("sidecar options need --write txt, xmp or embed")
        self._encoder, self._dry_run = load_encoder(SIGLIP2, device), dry_run
        self.report = Report()  # of what was passed over or refused before any work
        found = list(find_images((Path(path).expanduser() for path in paths), self.report))
        if not found and not self.report.failures:
            raise FormatError(f"no pictures in {', '.join(map(str, paths))}")
        self._wanted = self._writer.plan(found, self.report) if self._writer else found

    def __len__(self) -> int:
        return len(self.report.failures) + len(self._wanted)

    def __iter__(self) -> Iterator[Tagged]:
        yield from (Tagged(Path(name), error=cause) for name, cause in self.report.failures)
        if not self._wanted:
            return
        if self._writer and not self._dry_run:
            sweep({image.parent for image in self._wanted})
        with (
            closing(Database()) as db,
            closing(encode_ahead(self._encoder, self._wanted, Vectors(db, self._encoder))) as ahead,
        ):
            yield from map(self._tagged, self._wanted, ahead)

    def _tagged(self, image: Path, picture: Picture | ImageError) -> Tagged:
        if isinstance(picture, ImageError):
            return Tagged(image, error=str(picture))
        assert picture.thumbnail
        found = () if is_blank(picture.thumbnail) else keywords_alone(load_tagger(), picture.vector)
        if not self._writer:
            return Tagged(image, tuple(found))
        try:
            written = self._writer.write_keywords(image, found, dry_run=self._dry_run)
        except FormatError as error:
            return Tagged(image, tuple(found), error=str(error))
        return Tagged(image, tuple(found), tuple(written))
