"""Run Cutline in other processes, in which Python refuses and records connections."""

import os
import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parent
# This checkout's code, not that of whichever checkout is installed.
_PATH = f"{TESTS.parent / 'src'}{os.pathsep}{TESTS}"
# As `sitecustomize` it is in force before anything else loads, and in child interpreters too.
_GUARD = """
import sys

def guard(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
        host = arguments[1][0] if isinstance(arguments[1], tuple) else None
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        host = arguments[0]
    else:
        return
    if host is not None and host not in {allowed!r}:
        with open({log!r}, "a") as log:
            print(event, host, file=log)
        raise OSError("this test allows no connection")

sys.addaudithook(guard)
"""


def environment(**changes):
    return os.environ | {"PYTHONPATH": _PATH, "OMP_NUM_THREADS": "1"} | changes


def guarded(folder, allowed=()):
    """An environment with the guard, and the file in which it lists what it refused."""
    folder.mkdir()
    log = folder / "attempts.log"
    log.touch()
    (folder / "sitecustomize.py").write_text(_GUARD.format(allowed=allowed, log=str(log)))
    return environment(PYTHONPATH=f"{folder}{os.pathsep}{_PATH}"), log


def cutline_command(*arguments, before="pass"):
    """`cutline ...` with the toy encoders, after the statements `before`."""
    program = f"import toy\n{before}\nfrom cutline.cli import main\nmain()"
    return [sys.executable, "-c", program, *map(str, arguments)]


def finished(command, env=None):
    return subprocess.run(
        command, env=env or environment(), capture_output=True, text=True, timeout=600, check=False
    )
