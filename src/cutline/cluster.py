"""Spread captioning and learning over an existing Dask cluster.

Workers run the batch functions of a local run and write nothing: results come back in order to
the one process that writes. A batch that is lost with its worker is simply computed again.
"""

import functools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from cutline.captioner import Captioner
from cutline.errors import CutlineError, ImageError, require
from cutline.formats import ImageInput
from cutline.jobs import workers
from cutline.library import Library
from cutline.methods import Caption
from cutline.store.export import temporary_snapshot
from cutline.store.ingest import Job, Spread

T = TypeVar("T")
R = TypeVar("R")
_BATCHES_PER_THREAD = 2  # in flight: one running, one waiting
_CONNECT_S = 10
_WITHOUT_WORKERS_S = 120


def caption_many(
    address: str, captioner: Captioner, images: Iterable[ImageInput], device: str = "auto"
) -> Iterator[Caption | ImageError]:
    """`captioner.caption_many(images)`, on the workers' `device` and the library as it is now."""
    library = captioner.library
    captioner.caption_encoded([])  # fits a library that never was, so that no worker has to
    with ExitStack() as stack:
        client = stack.enter_context(_connected(address))
        folder = library.path
        if library.store.db.writable:
            folder = stack.enter_context(temporary_snapshot(library.store))
        stack.callback(_release, client)
        work = captioner.for_workers(folder, device)
        jobs = workers.portable_batches(images, captioner.batch_size)
        for results in _ordered_map(client, work, jobs):
            yield from results


def spread_learning(address: str, library: Library, device: str = "auto") -> Spread:
    """A `spread` for `library.learn`: the workers encode, and this process alone writes."""
    work = functools.partial(workers.encode, library.store.encoder, device)

    def spread(jobs: Iterable[Job]) -> Iterator[Job]:
        with _connected(address) as client:
            yield from _ordered_map(client, work, jobs)

    return spread


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    distributed = require("distributed", "cluster", "--cluster")
    if not address:  # Dask would start a cluster of its own
        raise CutlineError("--cluster needs a scheduler's address, such as tcp://node1:8786")
    where = {"scheduler_file" if Path(address).is_file() else "address": address}
    try:
        client = distributed.Client(**where, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CutlineError(
            f"found no Dask scheduler at {address} ({error}); give its address, such as "
            "tcp://node1:8786, or its scheduler file"
        ) from error
    with client:
        yield client


def _ordered_map(client: Any, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """The window of work in flight follows the cluster's size as workers come and go."""
    from distributed import KilledWorker
    from distributed.client import FutureCancelledError

    pending: deque[Any] = deque()
    try:
        for item in items:
            # Inside a partial, Dask does not search the item for tuples that look like tasks.
            pending.append(client.submit(functools.partial(function, item), pure=False))
            while len(pending) >= _BATCHES_PER_THREAD * _threads(client):
                yield _result(client, pending.popleft())
        while pending:
            yield _result(client, pending.popleft())
    except (KilledWorker, FutureCancelledError) as error:
        raise CutlineError(
            f"the cluster dropped a batch ({error}); see its logs, then run this again to carry on"
        ) from error


def _threads(client: Any) -> int:
    if not (threads := sum(client.nthreads().values())):
        try:
            client.wait_for_workers(1, timeout=_WITHOUT_WORKERS_S)
        except TimeoutError:
            raise CutlineError(
                f"the scheduler has had no worker for {_WITHOUT_WORKERS_S} seconds; start some, "
                "then run this again to carry on"
            ) from None
    return max(threads, 1)


def _result(client: Any, future: Any) -> Any:
    from distributed import wait

    while not future.done():
        try:
            with client.as_current():
                wait(future, timeout=_CONNECT_S)
        except TimeoutError:
            _threads(client)
    return future.result()


def _release(client: Any) -> None:
    """Workers let go of the snapshot, so that it can be deleted. They keep the model."""
    with suppress(OSError):
        client.run(workers.close_libraries, on_error="ignore")
