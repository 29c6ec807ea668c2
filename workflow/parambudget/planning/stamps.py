"""Stamps: what a step's files held when it ended.

File times cannot tell when a file was cut short, or replaced by a copy from another machine.
"""

from collections.abc import Sequence
from pathlib import Path

from parambudget.files import file_checksum, value_checksum, write_atomically


def write_stamp(stamp: Path, files: Sequence[Path]) -> None:
    write_atomically(stamp, _content(files))


def stamp_matches(stamp: Path, files: Sequence[Path]) -> bool:
    return all(path.is_file() for path in files) and file_holds(stamp, _content(files))


def file_holds(path: Path, text: str) -> bool:
    return path.is_file() and path.read_bytes() == text.encode()


def _content(files: Sequence[Path]) -> str:
    return value_checksum([file_checksum(path) for path in files])
