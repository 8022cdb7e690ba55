"""A library in an unusual place, or no longer in its place."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import PureWindowsPath

import pytest
import toy

from cutline import Captioner, Library
from cutline.errors import LibraryError
from cutline.store.database import sqlite_uri

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX paths, and to delete open files")


def test_windows_paths_have_no_host_in_their_uri():
    assert sqlite_uri(PureWindowsPath(r"\\nas\share\a b\x")) == "file:////nas/share/a%20b/x"
    assert sqlite_uri(PureWindowsPath(r"C:\100%\#1?")) == "file:///C:/100%25/%231%3F"


@posix
def test_sqlite_opens_a_path_spelt_as_a_share(library):
    share = PureWindowsPath(f"/{library.path}/library.sqlite")  # POSIX reads //tmp as /tmp
    assert share.drive.startswith("\\\\")
    with closing(sqlite3.connect(f"{sqlite_uri(share)}?mode=ro", uri=True)) as connection:
        assert connection.execute("SELECT count(*) FROM examples").fetchone() == (24,)


@posix
@pytest.mark.parametrize("how", ["deleted", "learnt again", "copied over"])
def test_a_replaced_library_answers_no_more(library, tmp_path, how):
    running, picture = Captioner.load(library, "nearest"), toy.picture("red", "box")
    assert running.caption(picture).text == "A red box on a table."
    new = tmp_path / "new" if how == "copied over" else library.path
    shutil.rmtree(new, ignore_errors=True)
    if how != "deleted":
        with Library.open(new, create=True, encoder="toy") as other:
            other.learn(toy.write_folder(tmp_path / "others", 3, lambda c, t, _: f"New {c} {t}."))
    if how == "copied over":
        shutil.copyfile(new / "library.sqlite", library.path / "library.sqlite")
    with pytest.raises(LibraryError, match="replaced while it was open"):
        running.caption(picture)
    if how != "deleted":
        assert Captioner.load(library.path, "nearest").caption(picture).text == "New red box."


@posix
def test_nothing_is_written_to_a_deleted_library(library, tmp_path):
    shutil.rmtree(library.path)
    with pytest.raises(LibraryError, match="was deleted"):
        library.add(tmp_path / "photos" / "red-box-0.png", "A correction that would be lost.")
