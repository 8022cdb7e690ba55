"""What a library was made with, each fitted part's name and version, and migrating an older one."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import ClassVar, Protocol, Self

from cutline.encoders.hub import SIGLIP2, SMOLVLM, VGG16, revision_of
from cutline.errors import LibraryError
from cutline.store.database import FORMAT_VERSION, Database


class Part(Protocol):
    """What is fitted to a library: a dataclass of arrays and plain values."""

    PART: ClassVar[str]  # its name in the file, whatever its class comes to be called


# Raise a version when a field's meaning changes, or a new field has no default.
PART_VERSIONS = {"Language": 1, "WordVectors": 1, "Concepts": 1, "Judge": 1, "Writer": 2, "Isia": 1}
TRAINED_PARTS = {"Writer": "auto", "Isia": "isia"}  # and the method that `train` makes each for
FITTED_PARTS = tuple(name for name in PART_VERSIONS if name not in TRAINED_PARTS)  # by `refit`

# Format 1 recorded no revision. These were the hub's main branches when release 0.1.0 wrote it.
_FORMAT_1_REVISIONS = {
    SIGLIP2: "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    VGG16: "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
}


@dataclass(frozen=True)
class Manifest:
    """The pretrained models. A revision is None for a model that is not pinned."""

    encoder_revision: str | None
    writer: str | None  # the pretrained one that `auto` builds on
    writer_revision: str | None

    @classmethod
    def current(cls, encoder: str) -> Self:
        """What this Cutline records in a new library."""
        return cls(revision_of(encoder), SMOLVLM, revision_of(SMOLVLM))

    @classmethod
    def read(cls, db: Database) -> Self:
        with db.transaction():
            if db.format == 1:
                return cls(_FORMAT_1_REVISIONS.get(db.get("encoder")), None, None)
            try:
                return cls(**db.get("manifest"))
            except (TypeError, ValueError) as error:
                raise db.damaged("its manifest cannot be read") from error

    def with_current_writer(self) -> Self:
        return replace(self, writer=SMOLVLM, writer_revision=revision_of(SMOLVLM))

    def write(self, db: Database) -> None:
        db.set("manifest", asdict(self))


def check_encoder(db: Database) -> None:
    """Vectors made by other weights would be searched without complaint, and match nothing."""
    encoder = db.get("encoder")
    held, pinned = Manifest.read(db).encoder_revision, revision_of(encoder)
    if held and pinned and held != pinned:
        raise LibraryError(
            f"the library {db.folder} holds vectors of {encoder} at revision {held[:12]}, but this "
            f"Cutline runs revision {pinned[:12]}; use the Cutline that made it, or learn its "
            "sources into a new library"
        )


def stored_versions(db: Database) -> dict[str, int]:
    """The version of each part in the file."""
    with db.transaction():
        version = "1" if db.format == 1 else "version"
        return dict(db.run(f"SELECT name, {version} FROM parts ORDER BY name"))


def _add_manifest(db: Database) -> None:
    db.run("ALTER TABLE parts ADD COLUMN version INTEGER NOT NULL DEFAULT 1")
    Manifest.read(db).with_current_writer().write(db)


MIGRATIONS: dict[int, Callable[[Database], None]] = {1: _add_manifest}  # by the format they read


def migrate(db: Database) -> None:
    """Run every step that is due, in one transaction. A read-only library is read as it is."""
    if db.format == FORMAT_VERSION or not db.writable or db.get("starter"):
        return
    with db.transaction("IMMEDIATE"):
        for found in range(db.format, FORMAT_VERSION):  # none, if another process came first
            MIGRATIONS[found](db)
            db.run(f"PRAGMA user_version = {found + 1}")
