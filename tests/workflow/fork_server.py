"""A server that imports the libraries once, and runs Snakemake and its jobs in forks of itself.

Importing takes most of the time of a small job. startup/sitecustomize.py hands a process over to
this server, if the variable FORK_SERVER is set. The server also imports one copy of parambudget.
A fork forgets that, unless the process that it replaces would import the same copy.

A fork gets the signals for its process group, but not those for the process that it replaces, and
no resource limits. Tests of those, and of what happens on import, set the variables `UNFORKED`.
"""

import atexit
import gc
import importlib
import marshal
import multiprocessing
import os
import pkgutil
import runpy
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from multiprocessing.connection import wait
from pathlib import Path
from unittest.mock import patch

UNFORKED = {"FORK_SERVER": ""}
LIBRARIES = """
black ipykernel.kernelapp matplotlib.backends.backend_pdf pydantic.dataclasses sklearn.ensemble
sklearn.linear_model scipy.stats torch._dynamo
"""
_LEFT_OUT = (
    # Python warns if a module that it is to run has been imported.
    "parambudget.cli.__main__",
    "parambudget.system.launch",
    # Compiled loops cannot be forgotten, and Numba would mix them up with those of another copy.
    "parambudget.training.fast.",
)


@contextmanager
def serving(source):
    """Start a server with the copy of parambudget in the folder `source`, and set FORK_SERVER."""
    # In /tmp, since the path of a socket may have only about 100 characters.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.socket(socket.AF_UNIX) as door:
        address = str(Path(folder, "socket"))
        door.bind(address)
        door.listen()
        server = subprocess.Popen(
            [sys.executable, "-P", __file__, str(door.fileno()), source],
            stdin=subprocess.PIPE,  # whose closing ends the server, even if pytest is killed
            pass_fds=[door.fileno()],
            env=os.environ | {"OMP_NUM_THREADS": "1"},  # threads do not survive a fork
        )
        door.close()
        with server, patch.dict(os.environ, FORK_SERVER=address):
            yield


def _import_everything(source):
    gc.disable()
    sys.path.insert(0, source)
    package = importlib.import_module("parambudget")
    own = [module.name for module in pkgutil.walk_packages(package.__path__, "parambudget.")]
    for name in (*own, *LIBRARIES.split()):
        if not name.startswith(_LEFT_OUT):
            importlib.import_module(name)
    left_out = {name for name in sys.modules if name.startswith(_LEFT_OUT)}
    assert left_out == {"parambudget.training.fast.capacity"}  # which compiles nothing
    importlib.import_module("numba").njit(lambda: 0)()  # which sets up its compiler
    importlib.import_module("snakemake.cli").get_argument_parser()  # which imports the plugins
    fingerprints = importlib.import_module("parambudget.system.fingerprints")
    fingerprints.fingerprint(*Path(source).rglob("*.py"))  # which remembers their syntax


def _serve(door, source):
    if sys.stdin in wait([door, sys.stdin]):
        return  # no test has needed the server
    _import_everything(source)
    forks, running = multiprocessing.get_context("fork"), {}
    while sys.stdin not in (ready := wait([door, sys.stdin, *running])):
        if door in ready:
            client, _ = door.accept()
            fork = forks.Process(target=_take_over, args=[client, source])
            fork.start()
            running[fork.sentinel] = fork, client
        for ended in running.keys() & ready:
            fork, client = running.pop(ended)
            fork.join()
            with client, suppress(ConnectionError):  # a test may have killed it
                client.sendall(str(fork.exitcode).encode())


def _take_over(client, source):
    """Become the client's process: take its streams, process group, folder and variables."""
    _, streams, *_ = socket.recv_fds(client, 1, 3)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    sys.stdin = os.fdopen(0)
    sys.stdout, sys.stderr = (os.fdopen(number, "w", buffering=1) for number in (1, 2))
    group, folder, variables, python = marshal.loads(client.makefile("rb").read())
    sys.executable, sys.path, sys.argv = python
    with suppress(PermissionError):  # a kernel has a session of its own, and ends when asked to
        os.setpgid(0, group)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # even if pytest ignores it
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    if source not in sys.path:
        for name in [name for name in sys.modules if name.partition(".")[0] == "parambudget"]:
            del sys.modules[name]
    try:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    finally:
        atexit._run_exitfuncs()  # which multiprocessing would leave out


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])), sys.argv[2])
