from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from torchvision.datasets import ImageFolder
from torchvision.transforms import ToTensor

from parambudget.system.errors import InputError
from tests.data.own.tables import arrays, fruit

PIXELS = np.random.default_rng(0).integers(0, 256, (20, 4, 5, 3), np.uint8)
LABELS = np.arange(20) % 2


def test_kerass_arrays_keep_their_split_and_are_scaled_by_the_training_part(read):
    parts = {"x_train": PIXELS[:15], "y_train": LABELS[:15, None] + 1}
    np.savez("a.npz", **parts, x_test=PIXELS[15:] // 9, y_test=LABELS[15:, None] + 1)
    data = read(path="a.npz").data
    expected = (PIXELS[15:] // 9 - PIXELS[:15].mean()) / PIXELS[:15].std()
    assert data.test.inputs == pytest.approx(expected.reshape(5, -1), abs=1e-6)
    assert (data.description.classes, data.test.labels.tolist()) == ((1, 2), [1, 0, 1, 0, 1])


def test_a_matrix_gives_what_its_table_gives(read):
    table = fruit().drop(columns="colour")
    np.savez_compressed("a.npz", X=table.iloc[:, :2], y=table["kind"].to_numpy(str))
    assert arrays(read(path="a.npz")) == arrays(read(table))


def test_a_one_hot_target_is_classes_however_many(read):
    np.savez("a.npz", x=np.arange(300) % 7, y=np.eye(30)[np.arange(300) % 30])
    assert read(path="a.npz").data.description.classes == tuple(range(30))


@pytest.mark.parametrize(
    ("stored", "message"),
    [
        ({"images": PIXELS, "labels": LABELS}, "holds images, labels. Save x_train"),
        ({"x": PIXELS, "y": LABELS[1:]}, "one target for each"),
        ({"x": PIXELS, "y": LABELS.astype(object)}, "Python objects, which are never loaded"),
        (
            {"x": np.full((20, 2, 2), np.nan), "y": LABELS},
            r"x\[0\] holds a value that is not finite",
        ),
    ],
)
def test_bad_arrays_are_named(read, stored, message):
    np.savez("a.npz", **stored)
    with pytest.raises(InputError, match=f"a.npz.*{message}"):
        read(path="a.npz")


def save_images(folder, pixels):
    for number, image in enumerate(pixels):
        path = Path(folder, ("cat", "dog é")[number % 2], f"{number}.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path)


def test_a_folder_gives_torchvisions_examples_whatever_else_lies_in_it(read):
    save_images("pets/train", PIXELS[:14])
    save_images("pets/test", PIXELS[14:])
    images, labels = zip(*ImageFolder("pets/train", ToTensor()), strict=True)
    values = np.stack(images).reshape(14, -1)
    for stray in (".DS_Store", "cat/Thumbs.db", "cat/._0.png", ".ipynb_checkpoints/0.png"):
        Path("pets/train", stray).parent.mkdir(exist_ok=True)
        Path("pets/train", stray).write_text("no image")
    reading = read(path="pets")
    assert reading.data.train.inputs == pytest.approx(
        (values - values.mean()) / values.std(), abs=1e-5
    )
    assert reading.data.train.labels.tolist() == list(labels)
    assert reading.data.description.classes == ("cat", "dog é")
    assert reading.account.left_out == [
        "Files of pets/train that are no image of a class: Thumbs.db."
    ]


def test_images_of_different_sizes_need_one_size(read):
    save_images("pets", [*PIXELS[1:, ..., 0], PIXELS[0, :3, :, 0]])
    with pytest.raises(InputError, match=r"19\.png is 3 high .* Set `image_size`"):
        read(path="pets")
    assert read(path="pets", image_size=2).data.description.inputs == 4
    Path("pets/cat/0.png").write_text("cut short")
    with pytest.raises(InputError, match=r"0\.png cannot be read as an image"):
        read(path="pets")
