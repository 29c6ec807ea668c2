import errno
import fcntl
import subprocess
import sys
from unittest.mock import patch

import pytest

from parambudget.system.files import atomic_file, take_lock


def test_a_failed_write_keeps_the_old_file_and_names_it(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("old")

    def fill_the_disk():
        with atomic_file(path) as file:
            file.write(b"half of the n")
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match=r"No space left.*table\.csv"):
        fill_the_disk()
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_an_error_about_another_file_keeps_its_name(tmp_path):
    with pytest.raises(OSError, match=r"other\.csv"), atomic_file(tmp_path / "table.csv"):
        (tmp_path / "other.csv").read_text()
    assert list(tmp_path.iterdir()) == []


def test_a_lock_is_one_that_posix_programs_see(tmp_path):
    other = "import fcntl; fcntl.lockf(open('lock', 'w'), fcntl.LOCK_EX | fcntl.LOCK_NB)"
    with (tmp_path / "lock").open("w") as lock:
        assert take_lock(lock.fileno(), wait=False)
        refused = subprocess.run([sys.executable, "-c", other], cwd=tmp_path, capture_output=True)
    assert b"BlockingIOError" in refused.stderr


@pytest.mark.parametrize(
    ("number", "goes_on"),
    [(524, True), (errno.ENOLCK, True), (errno.EAGAIN, False), (errno.EACCES, False)],
)
def test_a_file_system_without_locks_is_told_from_a_lock_that_is_held(number, goes_on):
    with patch.object(fcntl, "lockf", side_effect=OSError(number, "refused")):
        assert take_lock(0, wait=False) == goes_on
