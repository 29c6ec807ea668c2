"""A text to model: its symbols, the stretches that splits hold out, and its windows and blocks.

Each stretch is stored after a line break of its own, from which its first byte is predicted. So
every byte is scored, and no window reads across the end of a stretch.
"""

import tempfile
from itertools import pairwise
from typing import IO

import numpy as np

from parambudget.data.account import Account, LoadedData
from parambudget.data.overlap import sketch_of
from parambudget.data.own.formats import paths, require_few_bytes
from parambudget.data.own.passages import PASSAGE, Repeats, repeats_in, window_at
from parambudget.data.own.text_bytes import CHUNK, files_of_text
from parambudget.data.resplitting import Pool, folds_of_share
from parambudget.data.splitting import SplitRule
from parambudget.records.datasets import Array, Dataset, Description, Windows
from parambudget.study.own_data import OwnData
from parambudget.system.errors import InputError
from parambudget.system.layout import DECODED
from parambudget.tasks import LANGUAGE_MODEL

_FEWEST_BLOCKS, _MOST_BLOCKS, _BLOCK_BYTES = 10, 100, 10_000  # in a stretch
_LARGEST_BLOCK = 0.25  # Of a stretch. With a larger one, the tests name too many false winners.
_FEWEST_TO_TRAIN, _FEWEST_TO_TEST = 10, 2  # windows
_NEAR_A_CUT = 0.25  # Of a stretch. A file that starts so near is not cut.
_LEAST_LEFT = 0.25  # of the training windows, once those with shared passages are left out
_NEVER = -1  # as the bits of `Pool.barred`


def read_corpus(settings: OwnData) -> LoadedData:
    account, context = Account(task="as the study says"), settings.context
    has_rounds = not settings.test and folds_of_share(settings.test_share)
    with _scratch_file() as joined:
        files, ends = _joined(settings, joined, account)
        cuts = [0, *([] if settings.test else _cuts(ends[0], files, settings.test_share)), *ends]
        _require_enough(cuts, settings)
        text, symbols = _stored(np.memmap(joined, np.uint8, "r"), cuts, settings.path)
    stretches = list(pairwise(cuts))
    pieces = [np.arange(start, end, context, dtype=np.uint32) for start, end in stretches]
    counts, offsets = list(map(len, pieces)), np.concatenate(pieces)
    lengths = np.minimum(np.diff(offsets, append=np.uint32(cuts[-1])), context).astype(np.int16)
    # The last stretch is fold 0, which the first split tests.
    folds: Array = np.repeat(np.arange(len(counts), dtype=np.int8)[::-1], counts)
    starts = offsets + np.repeat(np.arange(1, len(counts) + 1, dtype=np.uint32), counts)
    edges = np.concatenate([_block_starts(start, end, files) for start, end in stretches])
    blocks: Array = window_at(edges, offsets).astype(np.int16)

    # A short window is only tested, so that every step of training has as many bytes.
    barred: Array = np.where(lengths < context, _NEVER, np.int32(1) << folds).astype(np.int32)
    unshared = int(np.sum(barred & 1 == 0))
    repeats, hashes = repeats_in(text)
    if not settings.independent_rows:
        _keep_together(repeats, starts, folds, barred, blocks)
    trains, is_tested = barred & 1 == 0, folds == 0
    _check_sharing(unshared, barred, len(counts) if has_rounds else 1, settings, account)
    _describe(account, int(lengths[trains].sum(dtype=int)), cuts, len(symbols), settings)

    sizes = int(trains.sum()), counts[-1], context
    description = Description(*sizes, symbols, None, task=LANGUAGE_MODEL.name)
    whole = Windows(starts, lengths, text=text, context=context)
    kept, rule = ~is_tested if has_rounds else trains, SplitRule(settings.split_seed, blocks)
    if settings.test:
        offsets[is_tested] -= cuts[1]
    return LoadedData(
        Dataset(description, whole.among(kept), whole.among(is_tested)),
        rule.among(kept),
        account,
        pool=Pool(blocks, folds=folds[None], barred=barred) if has_rounds else None,
        test_rule=rule.among(is_tested),
        file_rows=offsets[kept | is_tested],
        sketch=sketch_of(hashes),
    )


def _scratch_file() -> IO[bytes]:
    """On the disk of the results, since a temporary folder may lie in memory."""
    DECODED.mkdir(parents=True, exist_ok=True)
    return tempfile.TemporaryFile(dir=DECODED)


def _joined(settings: OwnData, joined: IO[bytes], account: Account) -> tuple[Array, list[int]]:
    """Write all files as one. Give the start of each, and the ends of `path` and any `test`."""
    starts, ends = [], []
    for path in paths(settings):
        for chunks in files_of_text(path, account):
            starts.append(joined.tell())
            for chunk in chunks:
                joined.write(chunk)
                require_few_bytes(joined.tell(), settings)  # which a packed file shows only now
        ends.append(joined.tell())
    joined.flush()
    return np.unique(starts), ends


def _cuts(size: int, files: Array, share: float) -> list[int]:
    """Where the stretches meet: between all folds of a round, or else before the test part."""
    folds = folds_of_share(share)
    wanted = size * np.arange(1, folds) // folds if folds else np.array([int(size * (1 - share))])
    nearest = _nearest(files, wanted)
    is_near = np.abs(nearest - wanted) <= _NEAR_A_CUT * min(share, 1 - share) * size
    return list(map(int, np.where(is_near, nearest, wanted)))


def _require_enough(cuts: list[int], settings: OwnData) -> None:
    trained, tested = cuts[-2], min(np.diff(cuts)[1:])
    needed = _FEWEST_TO_TRAIN + len(cuts)  # Each stretch may end in a short window.
    if trained < needed * settings.context or tested < _FEWEST_TO_TEST * settings.context:
        raise InputError(
            f"dataset.path: {settings.path} gives {trained:,} bytes to train on and {tested:,} to "
            f"test, which is too few for windows of {settings.context:,}. Use a longer text, or "
            "lower `context`."
        )


def _stored(joined: Array, cuts: list[int], name: str) -> tuple[Array, tuple[int, ...]]:
    """The stretches as positions among the symbols, and the byte that each symbol stands for."""
    chunks = (joined[start : start + CHUNK] for start in range(0, len(joined), CHUNK))
    counts = np.sum([np.bincount(chunk, minlength=256) for chunk in chunks], axis=0)
    positions = ((counts > 0).cumsum() - 1).astype(np.uint8).tobytes()
    if np.count_nonzero(counts) < 2:
        raise InputError(f"dataset.path: {name} repeats a single byte. Check the file.")
    lead = b"\n" if counts[ord("\n")] else bytes([counts.argmax()])
    with _scratch_file() as stored:
        for start, end in pairwise(cuts):
            stored.write(lead.translate(positions))
            for first in range(start, end, CHUNK):
                stored.write(joined[first : min(first + CHUNK, end)].tobytes().translate(positions))
        stored.flush()
        return np.memmap(stored, np.uint8, "r"), tuple(np.flatnonzero(counts).tolist())


def _block_starts(start: int, end: int, files: Array) -> Array:
    """Blocks count as independent. They are whole files, unless one would outweigh the rest."""
    count = min(_MOST_BLOCKS, max(_FEWEST_BLOCKS, (end - start) // _BLOCK_BYTES))
    even = start + (end - start) * np.arange(count) // count
    inside = np.append(start, files[(files > start) & (files < end)])
    by_files = np.unique(_nearest(inside, even))
    largest = np.diff(by_files, append=end).max() / (end - start)
    return by_files if largest <= _LARGEST_BLOCK else even


def _nearest(ordered: Array, wanted: Array) -> Array:
    return np.asarray(ordered[((ordered[1:] + ordered[:-1]) / 2).searchsorted(wanted)])


def _keep_together(
    repeats: Repeats, starts: Array, folds: Array, barred: Array, blocks: Array
) -> None:
    """No split may train on a passage that it tests, and a copy joins its original's block."""
    windows, firsts = window_at(starts, repeats.positions), repeats.firsts
    tested_by = np.zeros(len(firsts), np.int32)
    np.bitwise_or.at(tested_by, firsts, np.int32(1) << folds[windows])
    original = blocks[windows[firsts]]
    is_elsewhere = original != blocks[windows]
    for occurrences, covered in repeats.windows(starts):
        np.bitwise_or.at(barred, covered, tested_by[firsts[occurrences]])
        moves = is_elsewhere[occurrences]
        blocks[covered[moves]] = original[occurrences[moves]]


def _check_sharing(
    unshared: int, barred: Array, splits: int, settings: OwnData, account: Account
) -> None:
    left = [np.count_nonzero(barred >> split & 1 == 0) for split in range(splits)]
    if min(left) < max(_FEWEST_TO_TRAIN, _LEAST_LEFT * unshared):
        raise InputError(
            f"dataset.path: most of {settings.path} also stands in a test part, so a model could "
            "win by memorising. Remove the copies, or set `independent_rows: true` under `dataset` "
            "if the repeats are what it should learn."
        )
    if lost := unshared - left[0]:
        account.actions.append(
            f"Training leaves out {lost * settings.context:,} bytes around passages of {PASSAGE} "
            "bytes or more that also stand in the test part. `independent_rows: true` keeps them."
        )


def _describe(
    account: Account, trained: int, cuts: list[int], symbols: int, settings: OwnData
) -> None:
    tested = cuts[-1] - cuts[-2]
    where = (
        f"the {tested:,} bytes of {settings.test}"
        if settings.test
        else f"the last {tested:,} of the text's {cuts[-1]:,} bytes"
    )
    account.split = f"The test part is {where}, and the whole training part has {trained:,}."
    account.inputs = (
        f"An example is a window of {settings.context:,} bytes, each of which is predicted from "
        f"the window's earlier ones. The symbols are the {symbols} bytes that occur."
    )
