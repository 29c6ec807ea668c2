"""A server that imports the libraries once, and runs Snakemake and its jobs in forks of itself.

Importing takes most of the time of a small job. startup/sitecustomize.py hands a process over to
this server, if the variable FORK_SERVER is set. Nothing of parambudget is imported beforehand, so
each project runs its own copy.

A fork gets the signals for its process group, but not those for the process that it replaces, and
no resource limits. Tests of those, and of what happens on import, set the variables `UNFORKED`.
"""

import atexit
import gc
import importlib
import marshal
import multiprocessing
import os
import runpy
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from multiprocessing.connection import wait
from pathlib import Path

UNFORKED = {"FORK_SERVER": ""}
LIBRARIES = """
ipykernel.kernelapp matplotlib.figure numba.np.arraymath pandas papermill pydantic.main scipy.stats
sklearn.ensemble sklearn.linear_model snakemake.cli snakemake_executor_plugin_slurm torch._dynamo
"""


@contextmanager
def serving():
    """Start the server, and give the address of its socket."""
    # In /tmp, since the path of a socket may have only about 100 characters.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.socket(socket.AF_UNIX) as door:
        address = str(Path(folder, "socket"))
        door.bind(address)
        door.listen()
        with subprocess.Popen(
            [sys.executable, "-P", __file__, str(door.fileno())],
            stdin=subprocess.PIPE,  # whose closing ends the server, even if pytest is killed
            pass_fds=[door.fileno()],
            env=os.environ | {"OMP_NUM_THREADS": "1"},  # threads do not survive a fork
        ):
            door.close()
            yield address


def _serve(door):
    if sys.stdin in wait([door, sys.stdin]):
        return  # no test has needed the server
    gc.disable()
    for library in LIBRARIES.split():
        importlib.import_module(library)
    running = {}
    while sys.stdin not in (ready := wait([door, sys.stdin, *running])):
        if door in ready:
            client, _ = door.accept()
            fork = multiprocessing.get_context("fork").Process(target=_take_over, args=[client])
            fork.start()
            running[fork.sentinel] = fork, client
        for ended in running.keys() & ready:
            fork, client = running.pop(ended)
            fork.join()
            with client, suppress(ConnectionError):  # a test may have killed it
                client.sendall(str(fork.exitcode).encode())


def _take_over(client):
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
    try:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    finally:
        atexit._run_exitfuncs()  # which multiprocessing would leave out


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
