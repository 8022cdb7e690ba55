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
