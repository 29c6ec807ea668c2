"""How large a dataset may be."""

from pathlib import Path

from parambudget import memory
from parambudget.errors import InputError

MAX_VALUES = 1_000_000_000
MAX_TEXT_BYTES = 4_000_000_000
MAX_CLASSES = 10_000
MAX_CATEGORIES = 1_000

_BYTES_WHILE_READING = 10  # for each value: as it was stored, and twice as float32


def require_room(path: Path, values: int, remedy: str = "Use fewer examples or inputs") -> None:
    if values > MAX_VALUES:
        raise InputError(
            f"{path} makes {values:,} input values, and the limit is {MAX_VALUES:,}. {remedy}."
        )
    if (needed := _BYTES_WHILE_READING * values) > (offered := memory.machine_bytes()):
        raise InputError(
            f"{path} makes {values:,} input values, which need {memory.gigabytes(needed)} of "
            f"memory, and this machine has {memory.gigabytes(offered)}. {remedy}."
        )
