"""A run over people's files: which pictures want a caption, and where each caption goes."""

import heapq
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from cutline.errors import FormatError
from cutline.formats import provenance
from cutline.formats.folders import find_images
from cutline.formats.records import ReadOptions, Report
from cutline.formats.results import previous
from cutline.formats.results.forms import Draft, Output, form_for
from cutline.formats.sets.reading import listed_images, read_examples
from cutline.formats.sidecars.saving import SidecarWriter, WriteOptions, sweep
from cutline.jobs.journal import Journal, check_destination

_SET_SUFFIXES = (".json", ".jsonl", ".csv", ".tsv", ".xlsx", ".token.txt")


@dataclass(frozen=True)
class Destination:
    form: str | None = None  # by default, what `file` suggests
    file: Path | None = None  # by default results are handed back as text
    replace_file: bool = False  # even if it holds people's work
    sidecars: WriteOptions | None = None
    include_flagged: bool = False  # in XMP
    dry_run: bool = False
    redirected: Path | None = None  # the file that the shell puts the text in


@dataclass
class Tally(Report):
    captioned: int = 0
    resumed: int = 0  # of those, by an earlier run
    written: int = 0  # pictures whose sidecars were written, or in a dry run would be
    flagged: list[Path] = field(default_factory=list)
    held_back: int = 0  # of those, with the caption kept out of XMP
    keywords_only: int = 0  # of those, with keywords written


class FolderRun:
    """Everything that can be refused is refused on construction, before any write."""

    def __init__(
        self,
        paths: Sequence[Path],
        to: Destination,
        say: Callable[[str], None],
        reading: ReadOptions | None = None,
        protected: Iterable[Path] = (),
    ) -> None:
        self.to, self.tally, self._say = to, Tally(), say
        ids: dict[Path, int | str | None] = {}
        sets = [p for p in paths if p.name.lower().endswith(_SET_SUFFIXES) and p.is_file()]
        for source in sets:
            ids |= listed_images(source, reading or ReadOptions(), self.tally)
        self._found = [*ids, *find_images((p for p in paths if p not in sets), self.tally)]
        if not self._found and not self.tally.failures:
            seen = "".join(f"; {why}: {n}" for why, n in self.tally.passed_over.items())
            raise FormatError(f"no pictures in {', '.join(map(str, paths))}{seen}")

        form = to.form or (form_for(to.file) if to.file else "text")
        folder = to.file.parent if to.file else None
        if form == "hf" and not folder and len(paths) == 1 and paths[0].is_dir():
            folder = paths[0]
        self.output = Output.plan(form, self._found, folder, ids)
        if to.file:
            check_destination(to.file, [*self._found, *sets, *protected], to.replace_file)

        self._writer = SidecarWriter(to.sidecars) if to.sidecars else None
        self.wanted = self._writer.plan(self._found, self.tally) if self._writer else self._found
        self._to_write = set(self.wanted)
        for name, cause in self.tally.failures:
            say(f"{name}: {cause}")

    def results(self, draft: Callable[[list[Path]], Iterable[Draft]], job: str) -> Iterator[str]:
        """Caption and save, yielding the results' text unless it goes to a file.

        `job` describes `draft`: only a run with the same one is resumed.
        """
        file = None if self.to.dry_run else self.to.file
        refused = [Draft(Path(name), error=cause) for name, cause in self.tally.failures]
        if self._writer and not self.to.dry_run:
            sweep({image.parent for image in self._found})
        if file is None:
            yield from self.output.render(self._saved(refused, draft(self.wanted)))
            return
        if file.exists() and not file.is_file():  # /dev/null or a pipe: nothing to replace
            with file.open("w", encoding="utf-8", errors="surrogateescape") as stream:
                stream.writelines(self.output.render(self._saved(refused, draft(self.wanted))))
            return

        journal = Journal(file, job)
        with journal.locked():
            check_destination(file, (), self.to.replace_file)
            rerun = file.exists() or journal.path.exists()
            done = journal.resume(set(self._found))
            self.tally.resumed = len(done & self._to_write)
            for resumed in journal.drafts():  # its sidecar may not have been written yet
                if resumed.image in self._to_write:
                    self._save(resumed)
            carried, lost = self._earlier_rows(file, done) if rerun else ([], set())
            todo = [p for p in self._found if (p in self._to_write or p in lost) and p not in done]
            place = {image: index for index, image in enumerate(self._found)}
            fresh = map(self._save, draft(todo))
            for row in refused:
                journal.add(row)
            for row in heapq.merge(carried, fresh, key=lambda row: place[row.image]):
                journal.add(row)
            # Again: a person may have saved their review of the last run while this one worked.
            check_destination(file, (), self.to.replace_file)
            if file.exists() and not self.to.replace_file and previous.may_hide_edits(file):
                spare = shutil.copy2(file, file.with_name(f"{file.name}.bak"))
                self._say(f"Kept the last {file.name} as {spare}, in case you edited its keywords.")
            journal.finish(self.output)

    def _earlier_rows(self, file: Path, done: set[Path]) -> tuple[list[Draft], set[Path]]:
        """For the pictures that an earlier run captioned: its rows, and those it has no row for."""
        if not (writer := self._writer):
            return [], set()
        failed = {Path(name) for name, _ in self.tally.failures}
        settled = self._to_write | done | failed
        skipped = [image for image in self._found if image not in settled]
        rows = previous.drafts_of(file, self.output, skipped) if file.exists() else {}
        lost = {image for image in skipped if image not in rows and writer.existing(image).machine}
        return list(rows.values()), lost

    def _saved(self, refused: list[Draft], drafts: Iterable[Draft]) -> Iterator[Draft]:
        yield from refused
        for draft in map(self._save, drafts):
            if self.to.redirected and not self.output.marks_drafts:
                provenance.remember_redirected(self.to.redirected, draft.caption)
            yield draft

    def _save(self, draft: Draft) -> Draft:
        tally, writer = self.tally, self._writer
        if draft.error is None and self.output.is_table and not draft.picture:
            draft = replace(draft, picture=provenance.fingerprint_like(draft.image, "p"))
        if draft.error is None and writer and draft.image in self._to_write:
            hold = draft.needs_review and writer.options.kind != "txt"
            try:
                if hold and not self.to.include_flagged:
                    self._hold_back(writer, draft)
                else:
                    _write(writer, draft, False, self.to.dry_run, tally, self._say)
            except FormatError as error:
                draft = replace(draft, error=str(error))
        if draft.error is not None:
            tally.failures.append((str(draft.image), draft.error))
            self._say(f"{draft.image}: {draft.error}")
        else:
            tally.captioned += 1
            tally.flagged += [draft.image] * draft.needs_review
        return draft

    def _hold_back(self, writer: SidecarWriter, draft: Draft) -> None:
        """A doubtful sentence says little against its keywords, so those are written."""
        targets = writer.write_keywords(draft.image, draft.keywords, dry_run=self.to.dry_run)
        if self.to.dry_run:
            for target in targets:
                self._say(f"Would {_verb(target)} {target} (keywords only)")
        self.tally.held_back += 1
        self.tally.keywords_only += bool(targets)


def apply_review(
    source: Path,
    options: WriteOptions,
    reading: ReadOptions,
    dry_run: bool,
    say: Callable[[str], None],
) -> Tally:
    """Write the captions that a person edited or approved in `source` to sidecars."""
    tally, drafts = Tally(), {}
    for record in read_examples(source, replace(reading, strict=True), tally):
        if isinstance(record.image, Path):
            drafts[record.image] = Draft(record.image, record.captions[0], keywords=record.keywords)
            tally.passed_over["further caption of one picture"] += len(record.captions) - 1
        else:
            tally.passed_over["no image file"] += 1
    writer = SidecarWriter(options)
    wanted = writer.plan(drafts, tally)
    for name, cause in tally.failures:
        say(f"{name}: {cause}")
    for image in wanted:
        try:
            _write(writer, drafts[image], True, dry_run, tally, say)
        except FormatError as error:
            tally.failures.append((str(image), str(error)))
            say(f"{image}: {error}")
    return tally


def _write(
    writer: SidecarWriter,
    draft: Draft,
    reviewed: bool,
    dry_run: bool,
    tally: Tally,
    say: Callable[[str], None],
) -> None:
    if dry_run:
        for target in writer.targets(draft.image):
            say(f"Would {_verb(target)} {target}")
        tally.written += 1
    elif writer.write(draft.image, draft.caption, draft.keywords, reviewed=reviewed):
        tally.written += 1
    else:
        tally.passed_over["already captioned"] += 1


def _verb(target: Path) -> str:
    return "change" if target.exists() else "create"
