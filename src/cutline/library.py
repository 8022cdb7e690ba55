"""A collection of captioned examples, and what is fitted to them."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from cutline import refit as fitting
from cutline.encoders import DEFAULT_ENCODER, Encoder, encoder_name, load_encoder
from cutline.errors import CutlineError, ImageError, LibraryError
from cutline.formats import ReadOptions, Record, read_examples
from cutline.language import Language
from cutline.methods.calibration import Calibration
from cutline.options import by_name, converted
from cutline.progress import Progress, quiet
from cutline.runtime.devices import resolve_device
from cutline.store import Example, Store, View
from cutline.store.corpus import FitOptions, fit_options
from cutline.store.database import FILE_NAME, storable
from cutline.store.forgetting import UnfinishedForget
from cutline.store.ingest import Ingest, Learnt, Spread
from cutline.store.manifest import TRAINED_PARTS, Manifest, stored_versions
from cutline.store.starter import STARTER, starter_for, starter_store
from cutline.text.facts import generalise, stems

StrPath = str | os.PathLike[str]
_REPORTED_EXAMPLES = 3_000  # the newest


@dataclass(frozen=True)
class Forgotten:
    keys: tuple[str, ...]
    untrained: tuple[str, ...]  # methods whose models had seen one of them, and were deleted
    resumed: int = 0  # examples that an interrupted `forget` had erased, whose work this finished


class Withheld(NamedTuple):
    """Words of a library's captions, each with the number of captions that have it."""

    facts: Counter[str]  # never carried to another picture
    unsure: Counter[str]  # carried, but they flag the caption


class Library(AbstractContextManager["Library"]):
    """Get one from `Library.open` or `Library.starter`. Threads and processes may share one."""

    def __init__(self, store: Store, device: str = "auto", encoder: Encoder | None = None) -> None:
        self.store, self.device = store, resolve_device(device)
        self._encoder = encoder
        self._unsaved: View | None = None  # a read-only library's parts, when it came without

    @classmethod
    def open(
        cls,
        path: StrPath,
        create: bool = False,
        encoder: str | Encoder | None = None,
        device: str = "auto",
    ) -> Self:
        """A new library gets `encoder` (SigLIP 2 by default); an existing one must have it."""
        given = None if encoder is None or isinstance(encoder, str) else encoder
        name = encoder_name(encoder) if isinstance(encoder, str) else given and given.name
        folder = Path(path).expanduser()
        if create and isinstance(encoder, str) and not (folder / FILE_NAME).exists():
            load_encoder(encoder, device)  # a mistyped name must not leave a useless library
        store = Store(folder.absolute(), (name or DEFAULT_ENCODER) if create else None)
        if store.db.get("starter"):
            store.close()
            store = Store(folder.absolute(), read_only=True)
        if name and name != store.encoder:
            store.close()
            raise LibraryError(
                f"the library {path} holds vectors of {store.encoder}, not of {name}; "
                "drop --encoder or start a new library"
            )
        return cls(store, device, given)

    @classmethod
    def starter(cls, device: str = "auto") -> Self:
        """The read-only library that ships with Cutline."""
        return cls(starter_store(), device)

    def on(self, device: str) -> Self:
        """The same library, working on another device."""
        return type(self)(self.store, device, self._encoder)

    @property
    def path(self) -> Path:
        return self.store.folder

    @cached_property
    def encoder(self) -> Encoder:
        return self._encoder or load_encoder(self.store.encoder, self.device)

    @property
    def is_portable(self) -> bool:
        """Whether another process gets the same library, encoder and all, from its folder."""
        return self._encoder is None

    def learn(
        self,
        *sources: StrPath,
        options: ReadOptions | None = None,
        progress: Progress = quiet,
        spread: Spread | None = None,
        refit: bool = True,
        keep: str | Sequence[str] = (),
        **read: Any,
    ) -> Learnt:
        """Take in captioned sets, then refit if that is due.

        `keep` is passed to `Library.keep`. Keywords such as `images` and `split` are the fields
        of `ReadOptions`.
        """
        self.store.db.check_writable()
        interrupted = UnfinishedForget.read(self.store.db)
        self.store.scrub()
        interrupted.clear(self.store.db)
        if read.get("images"):
            read["images"] = Path(read["images"])
        options, report = options or ReadOptions(**read), Learnt()
        for source in map(Path, sources):
            if not source.exists():
                raise CutlineError(f"there is no file or folder {source}")
        for source in map(Path, sources):
            records, name = read_examples(source, options, report), str(source.resolve())
            Ingest(self.store, self.encoder, report).run(records, name, progress, spread)
        self.keep(*([keep] if isinstance(keep, str) else keep))
        if refit and self.refit_is_due():
            self.refit(progress)
            report.refitted = True
        return report

    def add(
        self,
        image: StrPath | bytes,
        captions: str | Sequence[str],
        key: str | None = None,
        group: str | None = None,
    ) -> str:
        """Learn one picture at once, with no refit, and return its key: by default its path."""
        texts = tuple(
            " ".join(t.split()) for t in ([captions] if isinstance(captions, str) else captions)
        )
        if not (texts and all(texts)):
            raise CutlineError("an example needs a caption; this one is empty")
        if not isinstance(image, bytes):
            image = Path(image).resolve()
            key = key or str(image)
        if not key:
            raise CutlineError("an image given as bytes needs a key to be known by")
        if failures := self.add_records([Record(key, texts, image, group=group)]).failures:
            raise ImageError(": ".join(failures[0]))
        return key

    def add_records(self, records: Iterable[Record], source: str = "") -> Learnt:
        """Learn examples that a program made, with no refit."""
        self.store.db.check_writable()
        report = Learnt()
        Ingest(self.store, self.encoder, report).run(records, source, quiet, None)
        return report

    def restore(self, example: Example, in_place_of: str) -> None:
        """Put back an example, thumbnail and all, that the one with this key replaced."""
        Ingest(self.store, self.encoder, Learnt()).put_back(example, in_place_of)

    def forget(self, *keys: StrPath, progress: Progress = quiet) -> Forgotten:
        """Erase examples from results and from the disk.

        A key is an image's path, a name that only one example has, or a folder or source to forget
        all of. If any matches nothing, nothing is forgotten.
        """
        self.store.db.check_writable()
        note = UnfinishedForget.read(self.store.db)  # of a `forget` that was killed, if any
        self.store.scrub()
        asked = [os.fspath(key) for key in keys]
        found: dict[int, str] = {}
        for key in asked:
            examples = self._matching(key)
            if not examples and not note.covers(key):
                raise LibraryError(f"the library has no example {key!r}; this run forgot nothing")
            found |= {example.id: example.key for example in examples}
        if found:
            self._keep_only_words_of(example for example in self if example.id not in found)
            note = self.store.forget(list(found), asked)
        if note.parts and self:
            self.refit(progress)
        note.clear(self.store.db)
        untrained = tuple(method for part, method in TRAINED_PARTS.items() if part in note.parts)
        return Forgotten(tuple(found.values()), untrained, note.examples - len(found))

    def _matching(self, key: str) -> list[Example]:
        store, path = self.store, storable(str(Path(key).resolve())) if key else ""
        key = storable(key)
        if exact := store.by_keys([key, path]):
            return list(exact.values())
        named = store.by_name(key) or store.by_row_id(key)
        if len(named) > 1:
            raise LibraryError(
                f"{len(named)} examples are named {key}; give the whole key, such as {named[0].key}"
            )
        return named or (store.within(path) if key else [])

    def configure(self, *assignments: str) -> None:
        """Set fields of `FitOptions` from `name=value` texts, for the next refit."""
        before = fit_options(self.store)
        after = replace(before, **converted(FitOptions, by_name(assignments)))
        if after != before:
            changed = {n: v for n, v in asdict(after).items() if v != getattr(FitOptions, n)}
            with self.store.db.change():
                self.store.db.set("fit options", changed)
                self.store.db.set("fit options are new", True)

    def keep(self, *words: str) -> None:
        """From the next refit, carry these names, places or years to other pictures.

        They join those given before; "" clears the list.
        """
        before = [] if "" in words else fitting.kept_words(self.store)
        self._set_kept({*before, *(word for text in words for word in stems(text))})

    def _keep_only_words_of(self, examples: Iterable[Example]) -> None:
        if kept := set(fitting.kept_words(self.store)):
            self._set_kept(
                kept.intersection(w for e in examples for c in e.captions for w in stems(c))
            )

    def _set_kept(self, words: set[str]) -> None:
        if words != set(fitting.kept_words(self.store)):
            with self.store.db.change():
                self.store.db.set("kept words", sorted(words))
                self.store.db.set("fit options are new", True)

    def withheld(self) -> Withheld:
        """What the newest examples' captions say that may be true only of their own pictures."""
        language, found = self.view().part(Language), Withheld(Counter(), Counter())
        assert language
        for example in self.store.newest(_REPORTED_EXAMPLES):
            for general in (generalise(caption, language.names) for caption in example.captions):
                found.facts.update(general.facts)
                found.unsure.update(general.unsure)
        return found

    def refit_is_due(self) -> bool:
        return bool(self and self.store.db.get("fit options are new")) or fitting.is_due(self.store)

    def refit(self, progress: Progress = quiet) -> None:
        """Fit everything but the trained models to the examples as they are now."""
        if not self:
            raise LibraryError(f"the library {self.path} is empty; fill it with cutline learn")
        self._unsaved = fitting.refit(self.store, starter_for(self.store), progress, self.device)
        if self.store.db.writable and self.store.db.get("fit options are new"):
            self.store.db.set("fit options are new", False)

    def train(
        self,
        method: str = "auto",
        progress: Progress = quiet,
        assignments: Iterable[str] = (),
        **options: Any,
    ) -> str:
        """Train `auto`'s writer or `isia`'s models, and say how it went. Needs torch.

        Options are keywords, or `assignments` such as "epochs=5".
        """
        self.store.db.check_writable()
        self.view(progress)
        options = by_name(assignments) | options
        return fitting.train(self.store, method, self.device, progress, options)

    def view(self, progress: Progress = quiet) -> View:
        """The library as it stands, fitted first if a part is missing or of another version."""
        view = self.store.view()
        if view.is_fitted:
            return view
        if self._unsaved is None or self._unsaved.revision != view.revision:
            self.refit(progress)
        assert self._unsaved
        return self._unsaved

    @property
    def trained(self) -> list[str]:
        """The methods that `train` has made models for."""
        parts = self.store.view().parts
        return [method for part, method in TRAINED_PARTS.items() if part in parts]

    def info(self) -> dict[str, Any]:
        view = self.store.view()
        calibration, language = view.part(Calibration), view.part(Language)
        outdated = self.store.parts.outdated()
        return {
            "path": storable(str(self.path)),
            "format": self.store.db.format,
            "encoder": self.store.encoder,
            **asdict(Manifest.read(self.store.db)),
            "parts": stored_versions(self.store.db),
            **self.store.counts(),
            "fitted_captions": language.captions if language else 0,
            "kept": fitting.kept_words(self.store),
            "trained": self.trained,
            "train_again": [method for part, method in TRAINED_PARTS.items() if part in outdated],
            "weights": (calibration or Calibration()).weights,
            "bytes": sum(file.stat().st_size for file in self.path.rglob("*.*") if file.is_file()),
        }

    def __iter__(self) -> Iterator[Example]:
        return iter(self.store)

    def __len__(self) -> int:
        return self.store.counts()["examples"]

    def __bool__(self) -> bool:
        return not self.store.is_empty()

    def close(self) -> None:
        if self.path != STARTER:  # the starter's connection is shared
            self.store.close()

    def __exit__(self, *_: object) -> None:
        self.close()
