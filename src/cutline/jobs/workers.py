"""Work in other processes: a cluster's workers, or those that feed a GPU.

A process loads each model and library once, and writes nothing.
"""

import functools
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from pathlib import Path

from cutline.encoders import batches, load_encoder, ordered_map
from cutline.errors import CutlineError, ImageError, LibraryError, require
from cutline.formats import ImageInput
from cutline.library import Library
from cutline.methods import Caption
from cutline.store import Store
from cutline.store.ingest import Job, encode_job

Results = list[Caption | ImageError]
Captioning = Callable[[Sequence[ImageInput]], Results]
_WORTH_PROCESSES = 4_000  # pictures; each process takes seconds to load torch and the models
_GPU_BYTES_EACH = 4 * 1024**3  # besides the library's vectors
_loading = threading.Lock()  # a worker's threads share one library


def processes_for(library: Library, pictures: int) -> int:
    """Decoding and deciding are Python's work, and one process of it leaves a GPU mostly idle."""
    if pictures < _WORTH_PROCESSES or not library.is_portable:
        return 1
    try:
        import loky
    except ImportError:  # torch may have come without Cutline's extra
        return 1
    torch = require("torch", "torch", "--device cuda")
    view = library.store.view()
    vectors = sum(b.rows.nbytes for index in (view.images, view.captions) for b in index.blocks)
    return min(loky.cpu_count(), torch.cuda.mem_get_info()[0] // (_GPU_BYTES_EACH + vectors))


def in_processes(
    work: Captioning, jobs: Iterable[Sequence[ImageInput]], processes: int
) -> Iterator[Caption | ImageError]:
    """The results in order, from processes on this machine that share its device."""
    import loky  # unlike multiprocessing, it does not run the user's script again in each

    pool = loky.ProcessPoolExecutor(processes, env={"OMP_NUM_THREADS": "1"})
    try:
        for results in ordered_map(work, jobs, pool, 2 * processes):
            yield from results
    except BrokenExecutor as error:
        raise CutlineError(
            "a captioning process died, perhaps for lack of memory; set LOKY_MAX_CPU_COUNT below "
            f"{processes}, then run this again to carry on"
        ) from error


def portable_batches(images: Iterable[ImageInput], size: int) -> Iterator[list[ImageInput]]:
    """Batches that mean the same in any working folder."""
    whole = (Path(i).absolute() if isinstance(i, str | os.PathLike) else i for i in images)
    return batches(whole, size)


def encode(encoder_name: str, device: str, job: Job) -> Job:
    return encode_job(load_encoder(encoder_name, device), job)


def close_libraries() -> None:
    _opened.cache_clear()


def library_in(folder: Path | None, device: str) -> Library:
    """A worker outlives a run, and meanwhile its library may be deleted and learnt again."""
    with _loading:
        try:
            _opened(folder, device).store.view()
        except LibraryError:
            close_libraries()
        return _opened(folder, device)


@functools.lru_cache(maxsize=4)
def _opened(folder: Path | None, device: str) -> Library:
    if folder is None:
        return Library.starter(device)
    if not folder.is_dir():
        raise CutlineError(f"a worker cannot see {folder}; keep the library on a shared disk")
    return Library(Store(folder, read_only=True), device)
