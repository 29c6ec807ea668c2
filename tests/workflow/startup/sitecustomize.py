"""Python imports this first in each of the hundreds of short processes that the tests start."""

import atexit
import gc
import marshal
import os
import sys

FORKED_MODULES = ("snakemake", "parambudget.system.launch", "ipykernel_launcher")

# These processes would spend a quarter of their time on garbage.
gc.disable()
atexit.register(gc.freeze)


def hand_over(address, command):
    """Have ../fork_server.py run the command in place of this process, and end as that does."""
    import signal
    import socket

    for number in (signal.SIGINT, signal.SIGTERM):  # the fork gets them too, and decides
        signal.signal(number, signal.SIG_IGN)
    python = sys.executable, sys.path if sys.flags.safe_path else ["", *sys.path], command
    process = os.getpgrp(), os.path.realpath("."), dict(os.environ), python
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [b"."], [0, 1, 2])
        server.sendall(marshal.dumps(process))
        server.shutdown(socket.SHUT_WR)
        os._exit(int(server.recv(8)))


# Not the Snakemake of `parambudget run`, which has a further pipe and is signalled by its id.
if (address := os.getenv("FORK_SERVER")) and "PARAMBUDGET_EVENTS" not in os.environ:
    match [word for word in sys.orig_argv[1:] if word != "-P"]:
        case ["-m", module, *arguments] if module in FORKED_MODULES:
            hand_over(address, [module, *arguments])
