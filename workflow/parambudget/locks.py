"""File locks, which end with their process however it ends."""

import errno
import fcntl
import os
from pathlib import Path


def take_lock(descriptor: int, wait: bool) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        return False
    except OSError as error:
        # Some cluster file systems have no locks; docs/cluster.md says what to do there.
        if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
            raise
    return True


def hold_lock(path: Path) -> bool:
    """For the rest of this process, unless another holds it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return take_lock(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666), wait=False)
