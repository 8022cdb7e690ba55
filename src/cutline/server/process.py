"""A second process, at a lower priority, that runs functions on one long-lived object.

Threads would not do: they share the GIL, and a reply needs it back after every system call.
"""

import multiprocessing
import os
import pickle
import signal
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import count
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from cutline.errors import CutlineError

THREADS = 128  # most only wait for a batch that holds their picture
_NICENESS = 10  # a tenth of the share of a program that wants the same core
_EXIT_S = 5


class ProcessEnded(CutlineError):
    """It was stopped, or the system killed it."""


class Process:
    """`submit(job, *args)` runs `job(host, *args)`, where `host` is what `load()` gave there."""

    def __init__(self, load: Callable[[], Any]) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=[theirs], daemon=True)
        self._process.start()
        theirs.close()
        self.has_ended = False
        self._pending: dict[int, Future[Any]] = {}
        self._numbers, self._lock = count(), threading.Lock()
        self._sender = ThreadPoolExecutor(1)  # a full pipe must not hold up the event loop
        self._send(load)
        threading.Thread(target=self._receive, daemon=True).start()

    def submit(self, job: Callable[..., Any], *args: Any) -> Future[Any]:
        future = Future[Any]()
        future.set_running_or_notify_cancel()  # so that nobody can cancel it
        with self._lock:
            if self.has_ended:
                future.set_exception(_ended())
            else:
                self._pending[number := next(self._numbers)] = future
                self._send((number, job, args))
        return future

    def close(self) -> None:
        with self._lock:
            self.has_ended = True
            self._send(None)
        self._process.join(_EXIT_S)
        self._process.kill()

    def _send(self, message: object) -> None:
        self._sender.submit(self._pipe.send_bytes, pickle.dumps(message))

    def _receive(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                number, outcome = self._pipe.recv()
                future = self._pending.pop(number)
                try:
                    result, error = pickle.loads(outcome)
                except Exception as unreadable:
                    result, error = None, unreadable
                future.set_exception(error) if error else future.set_result(result)
        with self._lock:
            self.has_ended = True
        for future in self._pending.values():
            future.set_exception(_ended())


def _ended() -> ProcessEnded:
    return ProcessEnded("the captioning process ended, perhaps for lack of memory; try again")


def _serve(pipe: Connection) -> None:
    """Until told to stop, or until the parent is gone, however it went."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # no traceback
    pool, sending = ThreadPoolExecutor(THREADS), threading.Lock()
    host = pool.submit(pipe.recv())
    wait([host])  # at the usual priority, since the server is waiting too
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent first finishes its saves
    _lower_priority()

    def run(number: int, job: Callable[..., Any], args: tuple[Any, ...]) -> None:
        try:
            outcome = pickle.dumps((job(host.result(), *args), None))
        except Exception as error:
            outcome = pickle.dumps((None, portable(error)))
        with sending:
            pipe.send((number, outcome))

    with suppress(EOFError, OSError):
        while message := pipe.recv():
            pool.submit(run, *message)
    if not host.exception():
        host.result().close()
    os._exit(0)  # without waiting for the jobs in hand


def portable(error: BaseException) -> Exception:
    """Pickling loses a traceback, and fails on some libraries' errors."""
    if isinstance(error, CutlineError | OSError | UnicodeError):
        return error
    return RuntimeError("".join(traceback.format_exception(error)))


def _lower_priority() -> None:
    if not hasattr(os, "nice"):  # Windows
        return
    niceness, linux = min(os.nice(0) + _NICENESS, 19), Path("/proc/self")
    # On Linux each thread has its own, and the cores may be shared out by session first.
    for thread in [int(task.name) for task in linux.glob("task/*")] or [0]:
        with suppress(ProcessLookupError):
            os.setpriority(os.PRIO_PROCESS, thread, niceness)
    with suppress(OSError):
        os.setsid()
        (linux / "autogroup").write_text(str(niceness), "ascii")
