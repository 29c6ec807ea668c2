import os
import socket
import subprocess
import sys

import pytest

from tests.samples import CHECKOUT

JOB = """
import os
from parambudget.system.errors import as_job
with as_job():
    print("epoch", 1)
    os._exit(0)
"""


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_job_prints_a_line_at_once_and_in_one_write(unbuffered):
    env = os.environ | {"PYTHONPATH": str(CHECKOUT / "workflow"), "PYTHONUNBUFFERED": unbuffered}
    # Unlike a pipe, datagrams keep writes apart.
    ours, theirs = socket.socketpair(type=socket.SOCK_DGRAM)
    with ours, theirs:
        subprocess.run([sys.executable, "-c", JOB], stdout=theirs, env=env, check=True)
        assert ours.recv(100, socket.MSG_DONTWAIT) == b"epoch 1\n"
