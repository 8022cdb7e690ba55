"""A repeated search of 100,000 pictures, by command, in Python and through `cutline serve`.

    python benchmarks/search_speed.py ../shared/data [--count 100000] [--per-folder 100]

The files are real but empty, since a repeated search opens none. The cache is filled as a first
search would fill it, with COCO's captions and with vectors made by perturbing real ones.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import quote

import numpy as np
import psutil
from measure import command, print_setting, print_table, seconds
from serving import started

from cutline.encoders import DEFAULT_ENCODER, load_encoder, unit
from cutline.formats import Report, read_examples
from cutline.search import PictureIndex
from cutline.search.indexing import Indexer
from cutline.search.matching import terms_of
from cutline.search.scanning import SETTLING_NS, scan
from cutline.store.cache import Database

QUERIES = "red kite on a beach", "a man with a dog", "pizza", "two zebras", "a bus in the rain"


def write_files(top, count, per_folder, sidecars):
    for number in range(count):
        folder = top / f"{number // per_folder:05}"
        if number % per_folder == 0:
            folder.mkdir(parents=True)
        for suffix in (".jpg", ".jpg.xmp")[: 1 + sidecars]:
            (folder / f"IMG_{number:06}{suffix}").touch()
    time.sleep(SETTLING_NS / 1e9)


def fill_cache(top, data):
    records = list(read_examples(data / "coco/vectors.parquet"))
    vectors = unit(np.array([record.vector for record in records]))
    terms, random = [terms_of(record.captions) for record in records], np.random.default_rng(0)
    with closing(Database()) as db:
        indexer = Indexer(db, load_encoder(DEFAULT_ENCODER), "auto")
        for folder in scan([top], Report()):
            entries = [job.entry for job in indexer.plan(folder, False, [], Report())]
            rows = random.integers(len(records), size=len(entries))
            noise = random.standard_normal((len(rows), vectors.shape[1]), np.float32)
            made = unit(vectors[rows] + 0.01 * noise).astype(np.float16)
            indexer.catalogue.put(
                folder.real,
                [
                    entry._replace(digest=random.bytes(32), terms=terms[row], vector=v.tobytes())
                    for entry, row, v in zip(entries, rows, made, strict=True)
                ],
            )
            indexer.catalogue.sign(folder.real, indexer.signature(folder))


def processor_seconds(process):
    """With its children's, both running and ended."""
    return sum(sum(each.cpu_times()[:4]) for each in (process, *process.children(recursive=True)))


def timed(work, process=None):
    """The median seconds over the queries, after one to warm up, and the mean of processor time."""
    work(QUERIES[0])
    process = process or psutil.Process()
    queries, start = iter(QUERIES), processor_seconds(process)
    taken = seconds(lambda: work(next(queries)), len(QUERIES))
    return f"{taken:.3f}", f"{(processor_seconds(process) - start) / len(QUERIES):.3f}"


def served(top, scratch, count):
    """The longer run meets the server's checks for changes, which come every ten seconds."""
    with (
        started(["--search", top], scratch) as (server, port),
        closing(HTTPConnection("127.0.0.1", port)) as client,
    ):

        def search(query):
            client.request("GET", f"/api/search?text={quote(query)}")
            if (reply := client.getresponse()).status == 503 and reply.read():  # still loading
                return search(query)
            assert json.load(reply)["searched"] == count
            return None

        row, spans, end = timed(search, server), [], time.monotonic() + 25
        while time.monotonic() < end:
            spans.append(seconds(lambda: search(QUERIES[len(spans) % len(QUERIES)])))
            time.sleep(0.2)
    slow = [f"{np.percentile(spans, 95):.3f}; {max(spans):.3f}", ""]
    return [["Server", *row], [f"Server, 95th percentile and slowest of {len(spans)}", *slow]]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--count", type=int, default=100_000)
    parser.add_argument("--per-folder", type=int, default=100)
    parser.add_argument("--sidecars", action="store_true", help="give each picture one")
    options = parser.parse_args()
    print_setting()
    with tempfile.TemporaryDirectory() as work:
        os.environ["CUTLINE_PICTURE_CACHE"], top = work, Path(work, "pictures")
        write_files(top, options.count, options.per_folder, options.sidecars)
        fill_cache(top, options.data)
        program = sys.executable, "-m", "cutline", "search"
        rows = [["Command", *timed(lambda query: command(*program, query, top))]]
        with PictureIndex(top) as index:
            rows.append(["Python, looking for changes each time", *timed(index.search)])
            assert len(index) == options.count
        rows += served(top, work, options.count)
    print_table([f"{options.count:,} pictures", "Seconds", "Processor seconds"], rows)


if __name__ == "__main__":
    main()
