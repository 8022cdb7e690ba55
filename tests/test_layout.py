"""Rules of the layout that import-linter cannot state."""

import graphlib
import re
from pathlib import Path

import grimp

import cutline


def test_no_module_imports_itself_by_any_route():
    """The linter compares siblings, and so misses a cycle through a package's `__init__.py`."""
    graph = grimp.build_graph("cutline", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert set(graphlib.TopologicalSorter(imports).static_order()) >= {"cutline.captioner"}


def test_all_sql_is_in_the_store():
    package = Path(cutline.__file__).parent
    sql = re.compile(r"\bsqlite3\b|\b(SELECT|INSERT|UPDATE|DELETE FROM|ORDER BY|PRAGMA) ")
    files = [file for file in package.rglob("*.py") if sql.search(file.read_text("utf-8"))]
    assert {file.relative_to(package).parts[0] for file in files} == {"store"}


def test_only_training_and_what_runs_models_on_torch_import_it():
    graph = grimp.build_graph("cutline", include_external_packages=True, cache_dir=None)
    importers = graph.find_modules_that_directly_import("torch")
    others = {name for name in importers if not name.rpartition(".")[2].startswith("train")}
    assert others == {
        "cutline.runtime.devices",
        "cutline.runtime.torch_backend",
        "cutline.encoders.pretrained",
    }
