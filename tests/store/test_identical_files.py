import shutil

import toy

from cutline.store import Store


def copies(folder, source, count):
    for number in range(count):
        (folder / str(number)).mkdir(parents=True)
        shutil.copy(source, folder / str(number) / "cover.png")
        (folder / str(number) / "cover.txt").write_text(f"Cover {number}.")
    return folder


def test_the_rows_read_grow_in_step_with_the_copies(library, tmp_path, monkeypatch):
    toy.picture("red", "ball", 99).save(source := tmp_path / "cover.png")
    library.learn(copies(tmp_path / "first", source, 50), refit=False)
    read, select = [], Store._select

    def counting(*arguments):
        read.extend(found := select(*arguments))
        return found

    monkeypatch.setattr(Store, "_select", counting)
    assert library.learn(copies(tmp_path / "second", source, 50), refit=False).added == 50
    assert len(read) <= 3 * 50


def test_each_moved_copy_takes_the_place_of_one_that_is_gone(library, tmp_path):
    toy.picture("red", "ball", 99).save(source := tmp_path / "cover.png")
    library.learn(copies(tmp_path / "old", source, 3), refit=False)
    before = len(library)
    library.learn((tmp_path / "old").rename(tmp_path / "new"), refit=False)
    assert len(library) == before
