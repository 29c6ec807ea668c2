"""Reading a text: its parts, its windows, its blocks and its repeated passages."""

import bz2
import gzip
import tarfile
from pathlib import Path

import numpy as np
import pytest

from parambudget.data.own import corpus, passages, text_bytes
from parambudget.data.reading import read_planned
from parambudget.system.errors import InputError
from tests.texts import bytes_of, data_of, joined, plan_of, prose

PLAYS = prose(20_003)


@pytest.fixture(autouse=True)
def plays(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("plays.txt").write_bytes(PLAYS)


def source_of(**dataset):
    return plan_of(dataset).datasets[0].data


def test_the_last_tenth_is_tested_and_a_round_tests_every_byte_once():
    source = source_of()
    splits = [data_of(source.of_split(split)) for split in range(10)]
    assert joined(splits[0].test, splits[0]) == PLAYS[int(0.9 * len(PLAYS)) :]
    assert b"".join(joined(data.test, data) for data in reversed(splits)) == PLAYS
    assert bytes(splits[0].description.classes) == bytes(sorted(set(PLAYS)))
    assert isinstance(splits[0].train.text, np.memmap)
    assert source.train_examples == len(splits[0].train.labels)


@pytest.mark.parametrize("split", [0, 4, 9])
def test_no_window_reads_or_predicts_a_byte_of_another_part(split):
    chance, size = np.random.default_rng(0), 1003
    tenths = [chance.integers(5, size=size) + 20 + 5 * n for n in range(10)]  # own symbols each
    Path("plays.txt").write_bytes(np.concatenate(tenths).astype(np.uint8).tobytes() + b"\n")
    data, tested = data_of(source_of().of_split(split)), {*tenths[9 - split].tolist(), ord("\n")}
    assert {*b"".join(map(b"".join, bytes_of(data.test, data)))} == tested
    for draw in range(8):
        windows = bytes_of(data.train, data, draw)
        assert {*b"".join(map(b"".join, windows))} & tested <= {ord("\n")}
        assert all(len(labels) == 8 and inputs[1:] == labels[:-1] for inputs, labels in windows)
    assert bytes_of(data.train, data, 3)[0][1][:5] == bytes_of(data.train, data)[0][1][3:]


def test_a_moved_window_stays_out_of_the_validation_part():
    Path("plays.txt").write_bytes(np.random.default_rng(0).bytes(20_000))
    plan = plan_of(training={"patience": 2})
    data = data_of(plan.arms[0].data)
    validated = {labels[n : n + 4] for _, labels in bytes_of(data.validation, data) for n in (0, 4)}
    trained = b"|".join(labels for _, labels in bytes_of(data.train, data, 7))
    assert len(validated) > 500
    assert not any(piece in trained for piece in validated)


def test_a_test_file_is_scored_whole_with_the_symbols_that_only_it_has():
    Path("test.txt").write_bytes(tested := prose(501, seed=1) + b"Z")
    source = source_of(test="test.txt")
    data = data_of(source)
    assert joined(data.test, data) == tested
    assert joined(data.train, data) == PLAYS[:20_000]
    assert read_planned(source).file_rows[data.test.rows][:2].tolist() == [0, 8]


@pytest.mark.parametrize(("share", "tested", "splits"), [(0.2, 4001, 5), ("1%", 201, 0)])
def test_another_share_is_taken_as_given(share, tested, splits):
    source = source_of(test_share=share)
    data = data_of(source)
    assert (joined(data.test, data), len(source.given_folds)) == (PLAYS[-tested:], splits)


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + PLAYS,
        PLAYS.replace(b"\n", b"\r\n"),
        PLAYS.replace(b"\n", b"\r\n").decode().encode("utf-16"),
        PLAYS.decode().encode("utf-32"),
        gzip.compress(PLAYS),
    ],
    ids=["mark", "windows", "utf-16", "utf-32", "gzip"],
)
def test_the_way_that_it_was_saved_changes_nothing(saved):
    clean = source_of().identity
    Path("plays.txt").write_bytes(saved)
    assert source_of().identity == clean


def test_the_size_of_the_chunks_changes_nothing(monkeypatch):
    Path("plays.txt").write_bytes(PLAYS + PLAYS[5000:6000])
    whole = source_of()
    for module in (corpus, passages, text_bytes):
        monkeypatch.setattr(module, "CHUNK", 1237)
    chunked = corpus.read_corpus(whole.settings).arrays
    np.testing.assert_equal(chunked, read_planned(whole).arrays)


def test_the_files_of_a_folder_stay_whole_and_are_its_units():
    Path("folder/sub").mkdir(parents=True)
    files = [prose(800 + 8 * n, seed=n) for n in range(60)]
    for number, content in enumerate(files):
        Path(f"folder/sub/{number:02}.txt").write_bytes(content)
    Path("folder/picture.png").write_bytes(b"\x89PNG\0\0")
    Path("folder/.hidden").write_bytes(b"ZZZ")
    source = source_of(path="folder")
    data, loaded = data_of(source), read_planned(source)
    assert joined(data.test, data) == b"".join(files[-5:])
    sizes = np.bincount(np.unique(loaded.test_rule.groups, return_inverse=True)[1])
    assert (8 * sizes).tolist() == list(map(len, files[-5:]))
    assert "picture.png" in loaded.account.left_out[0]


def test_a_file_that_would_outweigh_the_others_is_cut_into_blocks():
    Path("tested").mkdir()
    for number, size in enumerate((4800, 800, 800, 800, 800)):
        Path(f"tested/{number}.txt").write_bytes(prose(size, seed=1 + number))
    blocks = read_planned(source_of(test="tested")).test_rule.groups
    assert np.unique(blocks, return_counts=True)[1].tolist() == [100] * 10


def test_only_the_line_ends_of_windows_are_changed(monkeypatch):
    monkeypatch.setattr(text_bytes, "CHUNK", 1001)
    Path("plays.txt").write_bytes((own := PLAYS.replace(b"or ", b"or\r")).replace(b"\n", b"\r\n"))
    data = data_of(source_of())
    assert joined(data.test, data) == own[18_002:]


def test_splits_need_equal_stretches():
    with pytest.raises(InputError, match="Set `test_share` to 1/k"):
        plan_of({"test_share": 0.15}, splits=2)


def test_a_passage_that_a_split_tests_is_not_trained_on_by_that_split():
    passage = np.random.default_rng(0).integers(128, 256, 1200).astype(np.uint8).tobytes()
    Path("plays.txt").write_bytes(
        PLAYS[:5001] + passage + PLAYS[5001:-300] + passage + PLAYS[-300:]
    )
    source = source_of()
    first, other = data_of(source), data_of(source.of_split(1))
    assert passage in joined(first.test, first)
    assert max(joined(first.train, first)) < 128
    assert len(joined(first.train, first)) > 18_000
    assert "Training leaves out 1," in read_planned(source).account.actions[0]
    assert joined(other.train, other).count(passage) == 2
    loaded = read_planned(source)
    original, copy = (
        {*loaded.pool.groups[(loaded.file_rows > start) & (loaded.file_rows < start + 1192)]}
        for start in (5001, 20_903)
    )
    assert copy <= original

    kept = data_of(source_of(independent_rows=True))
    assert passage in joined(kept.train, kept)


@pytest.mark.parametrize(
    ("content", "dataset", "message"),
    [
        (PLAYS[:1000] * 20, {}, "most of plays.txt also stands in a test part.*independent_rows"),
        (b"", {}, "gives 0 bytes to train on"),
        (PLAYS[:150], {}, "too few for windows of 8. Use a longer text, or lower `context`"),
        (b"a" * 1000, {}, "repeats a single byte"),
        (b"PK\x03\x04" + PLAYS, {}, "holds no plain text"),
        (b"\xef\xbb\xbf\xff" + PLAYS, {}, "Save it as UTF-8"),
        (PLAYS, {"target": "y"}, "dataset.target does not apply to plays.txt"),
        (PLAYS, {"task": None}, "dataset.context applies to a text only"),
        (PLAYS, {"task": None, "context": 64}, "to predict its next byte, add `task: language_m"),
        (bz2.compress(PLAYS, 5), {}, "holds no plain text"),
        (gzip.compress(tarfile.TarInfo("a").tobuf() + PLAYS), {}, "holds no plain text"),
        (PLAYS.decode().encode("utf-16-le"), {}, "holds no plain text"),
        (PLAYS, {"path": "."}, "holds the results too"),
        (PLAYS, {"test": "plays.txt"}, "share files"),
    ],
    ids=range(14),
)
def test_a_text_that_cannot_be_used_gets_a_message(content, dataset, message):
    Path("plays.txt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        source_of(**dataset)


def test_a_text_beyond_the_limit_is_refused_unread():
    with Path("plays.txt").open("wb") as file:
        file.truncate(2_000_000_001)
    with pytest.raises(InputError, match="more than 2,000,000,000 bytes"):
        source_of(context=128)
