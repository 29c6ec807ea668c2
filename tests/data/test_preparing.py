import gzip
import struct

import numpy as np
import pytest
import torch
from torchvision import transforms

from benchmarks.workspace import idx_bytes
from parambudget.data import idx, prepared
from parambudget.data.catalog import MNIST
from parambudget.data.images import decode_images
from parambudget.data.prepared import map_prepared, prepare
from parambudget.data.source import folder_source
from parambudget.system.errors import InputError
from tests.samples import make_spec, mnist_array, write_mnist_part


@pytest.fixture
def files(tmp_path):
    return write_mnist_part(tmp_path, 50, 20)


def source_of(folder):
    return folder_source(str(folder), idx.content_checksum)


def test_mnist_is_standardised_as_torchvision_does_it(files):
    pipeline = transforms.Compose([transforms.ToTensor(), transforms.Normalize(0.1307, 0.3081)])
    expected = [pipeline(image.copy()).flatten() for image in mnist_array(idx.TRAIN_IMAGES)[:50]]
    data = decode_images(files, MNIST.scaling)
    assert torch.equal(torch.from_numpy(data.train.inputs), torch.stack(expected))
    assert data.train.labels[:5].tolist() == [5, 0, 4, 1, 9]


def test_own_data_is_scaled_by_its_training_part_alone(files):
    files[idx.TEST_IMAGES].write_bytes(idx_bytes(np.full((20, 28, 28), 255)))
    pixels = mnist_array(idx.TRAIN_IMAGES)[:50] / 255
    scaling = decode_images(files, None).description.scaling
    assert (scaling.mean, scaling.sd) == pytest.approx((pixels.mean(), pixels.std()), rel=1e-12)


def test_labels_need_not_start_at_zero(files):
    files[idx.TRAIN_LABELS].write_bytes(idx_bytes(np.array([7, 1] * 25)))
    files[idx.TEST_LABELS].write_bytes(idx_bytes(np.array([3, 7] * 10)))
    data = decode_images(files, None)
    assert data.description.classes == (1, 3, 7)
    assert (data.train.labels[:2].tolist(), data.test.labels[:2].tolist()) == ([2, 0], [1, 2])


def test_gzip_does_not_change_the_datas_identity(files, tmp_path):
    plain = source_of(tmp_path).identity
    for path in files.values():
        path.with_suffix(".gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    assert source_of(tmp_path).identity == plain


def test_prepared_arrays_are_mapped_and_checked(files, tmp_path):
    prepare(source_of(tmp_path), tmp_path / "out")
    data = map_prepared(tmp_path / "out").data
    assert isinstance(data.train.inputs, np.memmap)
    assert np.array_equal(data.test.inputs, decode_images(files, None).test.inputs)
    with (tmp_path / "out/test_inputs.npy").open("r+b") as file:
        file.seek(1000)
        file.write(b"\xff\xff")
    with pytest.raises(InputError, match=r"test_inputs\.npy is damaged\. Delete"):
        map_prepared(tmp_path / "out")


def test_data_that_changed_after_planning_is_not_stored_under_the_old_name(files, tmp_path):
    source = source_of(tmp_path)
    write_mnist_part(tmp_path, 60, 20)
    with pytest.raises(InputError, match="has changed since it was checked"):
        prepare(source, tmp_path / "out")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (idx.TEST_LABELS, None, "lacks files"),
        (idx.TEST_LABELS, b"", "not an IDX file"),
        (idx.TEST_LABELS, b"<html>", "not an IDX file"),
        (idx.TEST_LABELS, idx_bytes(np.zeros(19)), "one label for each"),
        (idx.TEST_LABELS, idx_bytes(np.zeros(20))[:-1], "holds 19 values"),
        (idx.TEST_LABELS, gzip.compress(idx_bytes(np.arange(20)), mtime=0)[:-9], "truncated"),
        (idx.TEST_IMAGES, idx_bytes(np.zeros((20, 2, 2))), "same size"),
        (idx.TRAIN_IMAGES, idx_bytes(np.zeros((50, 28, 28))), "is the same"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named(files, tmp_path, name, content, message):
    files[name].unlink()
    if content is not None:
        files[name].write_bytes(content)
    with pytest.raises(InputError, match=message) as raised:
        prepare(source_of(tmp_path), tmp_path / "out")
    assert name in str(raised.value)


def test_too_much_data_is_refused_from_its_headers(files, tmp_path):
    files[idx.TRAIN_IMAGES].write_bytes(struct.pack(">4I", 0x803, 2_000_000, 28, 28))
    files[idx.TRAIN_LABELS].write_bytes(struct.pack(">2I", 0x801, 2_000_000))
    with pytest.raises(InputError, match="the limit is 1,000,000,000"):
        source_of(tmp_path)


@pytest.mark.parametrize(("room", "is_kept"), [(10**6, True), (1000, False)])
def test_a_job_comes_back_to_earlier_data_only_if_that_is_small(
    files, tmp_path, monkeypatch, room, is_kept
):
    monkeypatch.setattr(prepared, "_KEPT_BYTES", room)
    source, folder = source_of(tmp_path), tmp_path / "prepared"
    prepare(source, folder)
    data_of = prepared.data_of_runs({"a": source, "b": source}, lambda _: folder)
    first, second, again, last = (data_of(make_spec(data=name)) for name in "abba")
    assert again is second
    assert (last is first) == is_kept
