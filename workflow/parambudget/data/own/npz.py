"""NumPy's archives, with their arrays named as by Keras or MedMNIST, or as plain `x` and `y`."""

import math
import re
import zipfile
import zlib
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parambudget.data.account import Account, LoadedData, some
from parambudget.data.own.arrays import grid_of, read_arrays
from parambudget.data.own.formats import paths
from parambudget.data.own.sheet import rows_left_out, tidy
from parambudget.data.own.spellings import respelled
from parambudget.data.own.table import LARGEST_NUMBER
from parambudget.data.own.target import make_target
from parambudget.data.source import require_within_limits
from parambudget.study.own_data import OwnData
from parambudget.system.errors import InputError

Array = NDArray[Any]
_Part = tuple[Array, Array, Array]  # inputs, targets, and the position of each in its file

# In the order in which they are tried. A form joins one of these words with the part.
_INPUTS = ("x", "images", "image", "imgs", "inputs", "features", "data")
_TARGETS = ("y", "labels", "label", "targets", "target")
_FORMS = ("{0}_{1}", "{1}_{0}", "{0}{1}", "{1}{0}")


def read_npz(settings: OwnData) -> LoadedData:
    account = Account()
    parts = [part for path in paths(settings) for part in _parts(path, settings.target, account)]
    if len(parts) > 2:
        raise InputError(f"dataset.test: {settings.path} has a test part already. Remove this.")
    (x, y, _), *rest = parts
    file_rows = np.concatenate([rows for _, _, rows in parts])
    given, task = None, settings.task
    for test_x, test_y, _ in rest:
        if (test_x.shape[1:], test_y.dtype) != (x.shape[1:], y.dtype):
            raise InputError(
                f"{paths(settings)[-1]}: the test examples have shape {test_x.shape[1:]} and the "
                f"training ones {x.shape[1:]}, or their targets differ in kind. Make them alike."
            )
        given = np.repeat([False, True], [len(y), len(test_y)])
        x, y = np.concatenate([x, test_x]), np.concatenate([y, test_y])
    del parts, rest
    if task == "regression" and y.dtype.kind != "f":
        raise InputError(f"dataset.task: the target in {settings.path} is text. Remove `task`.")
    if y.dtype.kind != "f":
        y = respelled(y, given, "target", account)
    one_hot = "" if task else account.task
    target = make_target(
        y, "classification" if one_hot else task, f"{settings.path}: the target", account
    )
    account.task = one_hot or account.task
    if settings.shape:
        x = _reshaped(x, settings)
    if grid := grid_of(x.shape[1:], settings):
        _require_finite(x, Path(settings.path), "x", gaps=False)
    return read_arrays(x, grid, target, given, settings, account, file_rows=file_rows)


def _reshaped(x: Array, settings: OwnData) -> Array:
    if math.prod(settings.shape) != math.prod(x.shape[1:]):
        raise InputError(
            f"dataset.shape: an example of {settings.path} has {math.prod(x.shape[1:]):,} values, "
            f"and `shape` takes {math.prod(settings.shape):,}. Mend it."
        )
    return x.reshape(-1, *settings.shape)


def _parts(path: Path, target: str | None, account: Account) -> Iterator[_Part]:
    try:
        with zipfile.ZipFile(path) as archive:
            keys = {name.removesuffix(".npy").lower(): name for name in archive.namelist()}
            pairs = _pairs(path, list(keys), target)
            shapes = {x: _shape(archive, keys[x]) for x, _ in pairs}
            require_within_limits(path, sum(map(math.prod, shapes.values())))
            described = ", ".join(f"{x} of shape {shape}" for x, shape in shapes.items())
            account.files.append(f"{path}: NPZ, with {described}")
            if others := sorted(keys.keys() - {key for pair in pairs for key in pair}):
                account.left_out.append(f"The other arrays of {path.name}: {some(others)}.")
            for pair in pairs:
                x, y = (np.lib.format.read_array(archive.open(keys[key])) for key in pair)
                yield _checked(x, y, path, pair, account)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
        raise InputError(
            f"{path} is damaged, or holds Python objects, which are never loaded. Save arrays of "
            "numbers or strings with numpy.savez."
        ) from error


def _pairs(path: Path, keys: list[str], target: str | None) -> list[tuple[str, str]]:
    """The names of the inputs and the target: of the training and test part, or of the only one."""
    y = re.sub(r"^train_|_train$", "", (target or "y").lower())
    has_training = any("train" in key for key in keys)
    for y_word, x_word, form in product([y] if target else _TARGETS, _INPUTS, _FORMS):
        train, test, whole = (
            (form.format(x_word, part).strip("_"), form.format(y_word, part).strip("_"))
            for part in ("train", "test", "")
        )
        layouts = [[train, test], [whole], [train]]
        if not has_training:
            layouts.append([test])
        for pairs in layouts:
            if all(key in keys for pair in pairs for key in pair):
                if pairs == [train] and test[0] in keys:
                    raise InputError(
                        f"{path} has {test[0]} but no {test[1]}, so nothing can be scored on it. "
                        "Save the file without it, and the training part is split instead."
                    )
                return pairs
    raise InputError(
        f"{path} holds {some(keys) or 'nothing'}. Save x_train, {y}_train, x_test and {y}_test, "
        f"or x and {y}. `target` under `dataset` gives y another name."
    )


def _shape(archive: zipfile.ZipFile, name: str) -> tuple[int, ...]:
    with archive.open(name) as file:
        old = np.lib.format.read_magic(file) == (1, 0)
        read = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
        return read(file)[0]


def _checked(x: Array, y: Array, path: Path, names: tuple[str, str], account: Account) -> _Part:
    if x.dtype.kind not in "biuf" or y.dtype.kind not in "biufUS":
        raise InputError(
            f"{path}: {names[0]} holds {x.dtype} and {names[1]} holds {y.dtype}. Save numbers, and "
            "numbers or strings. A table with text is read from CSV or Parquet."
        )
    if y.ndim == 2 and y.shape[1] > 1 and np.isin(y, (0, 1)).all() and (y.sum(1) == 1).all():
        y = y.argmax(1)
        account.task = "since the target is one-hot"
    if not (x.ndim and x.size and y.ndim and len(x) == len(y) == y.size):
        raise InputError(
            f"{path}: {names[0]} has shape {x.shape} and {names[1]} has shape {y.shape}. "
            "Give at least one example, and one target for each."
        )
    x, y = x.reshape(len(x), -1) if x.ndim == 1 else x, y.ravel()
    if y.dtype.kind in "US":
        texts = (
            y.tolist() if y.dtype.kind == "U" else [b.decode(errors="replace") for b in y.tolist()]
        )
        y = np.array(list(map(tidy, texts)), object)
    else:
        y = y.astype(np.float64)
        _require_finite(y, path, names[1], gaps=True)
    _require_finite(x, path, names[0], gaps=x.ndim == 2)
    missing = np.isnan(y) if y.dtype.kind == "f" else y == ""
    if missing.all():
        raise InputError(f"{path}: all of {names[1]} is missing. Check the file.")
    places = (np.flatnonzero(missing) + 1).tolist()
    account.left_out += rows_left_out(path, "row", places, f"{names[1]} is missing")
    rows = np.flatnonzero(~missing)
    return (x[rows], y[rows], rows) if places else (x, y, rows)


def _require_finite(values: Array, path: Path, name: str, gaps: bool) -> None:
    if values.dtype.kind != "f":
        return
    rows = values.reshape(len(values), -1)
    high, low = (np.fmax, np.fmin) if gaps else (np.maximum, np.minimum)
    sizes = np.maximum(high.reduce(rows, 1), -low.reduce(rows, 1)).astype(np.float64)
    if (bad := sizes > LARGEST_NUMBER if gaps else ~(sizes <= LARGEST_NUMBER)).any():
        raise InputError(
            f"{path}: {name}[{bad.argmax()}] holds a value that is not finite, or beyond "
            f"±{LARGEST_NUMBER:g}. Replace it, or remove that example."
        )
