"""Reading a dataset in any format, and checking that it is still the one that was planned."""

import hashlib
import io
import json
import tempfile
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from parambudget.data.account import Account, LoadedData, from_arrays
from parambudget.data.catalog import CATALOG
from parambudget.data.fetch import fetch
from parambudget.data.generators import hierarchy, mnist1d, sparse_parity, tent
from parambudget.data.images import read_idx
from parambudget.data.own.formats import checked_format
from parambudget.data.resplitting import folds_in_a_round, groups_in_turn
from parambudget.data.source import DataSource, decoded
from parambudget.records.datasets import Description, Grid
from parambudget.study.datasets import Generated
from parambudget.study.own_data import OwnData
from parambudget.system.errors import InputError
from parambudget.system.files import value_checksum

_GENERATORS: dict[str, Callable[..., LoadedData]] = {
    "mnist1d": mnist1d,
    "sparse_parity": sparse_parity,
    "hierarchy": hierarchy,
    "tent": tent,
}
_CONTENT = ("train_inputs", "train_labels", "test_inputs", "test_labels", "text", "pool_barred")


@dataclass(frozen=True)
class _Notes:
    """What the kept copy of a dataset holds besides its arrays."""

    description: Description
    has_pool: bool
    account: Account
    grid: Grid | None
    sketch: tuple[int, ...]


def read_planned(source: DataSource) -> LoadedData:
    """The data that was planned, from the copy that planning kept, or else from its files."""
    if not source.settings:
        return read_idx(source)
    with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile):
        loaded = _kept_copy(source.settings)
        if _is_planned(loaded, source):
            return loaded
    loaded = read_or_generate(source.settings)
    if not _is_planned(loaded, source):
        raise InputError(f"{source.folder} has changed since it was checked. Repeat the command.")
    return loaded


def _is_planned(loaded: LoadedData, source: DataSource) -> bool:
    """The plan of an earlier release names no pool."""
    assert source.settings
    found = source_of(loaded, source.settings)
    return found.content == source.content and source.pool in ("", found.pool)


def read_or_fetch(source: DataSource, data_sources: Sequence[str]) -> LoadedData:
    """The same outside the workflow's order, where a named dataset may not have been fetched."""
    name = source.fetched_as
    if not name or all(Path(source.folder, file).is_file() for file in source.checksums):
        return read_planned(source)
    with tempfile.TemporaryDirectory() as scratch, redirect_stdout(io.StringIO()):
        fetch(CATALOG[name], data_sources, Path(scratch))
        return read_planned(replace(source, folder=scratch))


def keep_copy(loaded: LoadedData, settings: OwnData | Generated) -> None:
    """Save the decoded data, so that no job has to read the user's files again."""
    notes = _Notes(
        loaded.data.description, bool(loaded.pool), loaded.account, loaded.grid, loaded.sketch
    )
    arrays: dict[str, Any] = loaded.arrays
    if loaded.file_rows is not None:
        arrays["file_rows"] = loaded.file_rows
    text = json.dumps(asdict(notes)).encode()
    decoded(settings).attach(lambda file: np.savez(file, notes=text, **arrays))


def _kept_copy(settings: OwnData | Generated) -> LoadedData:
    with np.load(decoded(settings).attachment) as kept:
        notes = TypeAdapter(_Notes).validate_python(json.loads(kept["notes"].item()))
        arrays = {name: kept[name] for name in kept if name not in ("notes", "text")}
        if "text" in kept:
            arrays["text"] = _mapped_bytes(kept.zip, "text.npy")
    loaded = replace(from_arrays(arrays, notes.description), file_rows=arrays.get("file_rows"))
    pool = loaded.pool if notes.has_pool else None
    return replace(loaded, account=notes.account, grid=notes.grid, pool=pool, sketch=notes.sketch)


def _mapped_bytes(archive: ZipFile, name: str) -> NDArray[np.uint8]:
    """Map an array of an uncompressed NPZ file, which `np.load` can only read."""
    assert archive.filename
    member = archive.getinfo(name)
    whole = np.memmap(archive.filename, np.uint8, "r")[member.header_offset :]
    start = whole[:1000].tobytes().index(np.lib.format.MAGIC_PREFIX)
    with archive.open(member) as file:
        np.lib.format.read_magic(file)
        np.lib.format.read_array_header_1_0(file)
        return whole[start + file.tell() : start + member.file_size]


def read_or_generate(settings: OwnData | Generated) -> LoadedData:
    if isinstance(settings, OwnData):
        return read_own(settings)
    return _GENERATORS[settings.name](settings)


def read_own(settings: OwnData) -> LoadedData:
    """Read a user's data. Each format's reader is imported late, since that takes seconds."""
    kind = checked_format(settings)
    if kind == "text":
        from parambudget.data.own.corpus import read_corpus

        return read_corpus(settings)
    if kind == "NPZ":
        from parambudget.data.own.npz import read_npz

        return read_npz(settings)
    if kind == "image folder":
        from parambudget.data.own.image_folder import read_image_folder

        return read_image_folder(settings)
    from parambudget.data.own.tabular import read_tabular

    return read_tabular(settings)


def source_of(loaded: LoadedData, settings: OwnData | Generated) -> DataSource:
    """Describe loaded data. Its identity follows the arrays, not how a file spells them."""
    description = loaded.data.description
    told = asdict(description)
    del told["rarer_class"]  # which follows from the labels
    if not description.task:
        del told["task"]
    checksums = {
        name: hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()
        for name, array in loaded.arrays.items()
    }
    groups, times = (getattr(loaded.pool or loaded.rule, name) for name in ("groups", "times"))
    rule = [checksums.get("groups"), checksums.get("times")]
    is_named = isinstance(settings, OwnData) and (settings.group or settings.time)
    # What was found in a given training part changes only the runs that validate on some of it.
    is_apart = any(rule) and not (loaded.pool or is_named)
    content: list[str | None] = [checksums[name] for name in _CONTENT if name in checksums]
    content += [None, None] if is_apart else rule
    turns, given, folds = [], [], 0
    if loaded.pool and isinstance(settings, OwnData):
        folds = folds_in_a_round(loaded.data, loaded.pool, settings.test_share)
        if loaded.pool.folds is not None:
            given = [size for own in loaded.pool.folds for size in np.bincount(own).tolist()]
        elif groups is not None:
            in_turn = groups_in_turn(groups, description.test_examples, settings.split_seed)
            turns = np.bincount(groups)[in_turn].tolist()
    return DataSource(
        folder=settings.label,
        checksums={},
        inputs=description.inputs,
        scaling=None,
        examples=description.train_examples + description.test_examples,
        test_examples=description.test_examples,
        outputs=description.outputs,
        target=description.target,
        task=description.task,
        grid=loaded.grid,
        settings=settings,
        content=value_checksum([told, content]),
        pool=value_checksum(checksums) if loaded.pool else "",
        kept_apart=value_checksum(rule) if is_apart else "",
        groups=0 if groups is None else len(np.unique(groups)),
        has_times=times is not None,
        is_table=any(column.kind in ("number", "categories") for column in loaded.account.columns),
        turns=tuple(turns),
        folds=folds,
        given_folds=tuple(given),
        columns=_indicators(loaded.account),
        sketch=loaded.sketch,
    )


def _indicators(account: Account) -> tuple[int, ...]:
    counts = []
    for column in account.columns:
        if column.kind in ("number", "categories"):
            counts.append(len(column.categories))
        if column.marks_gaps:
            counts.append(1)
    return tuple(counts) if any(counts) else ()
