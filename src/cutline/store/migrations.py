"""Bring an older library up to today's format."""

from collections.abc import Callable

from cutline.store.database import FORMAT_VERSION, Database
from cutline.store.manifest import Manifest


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
