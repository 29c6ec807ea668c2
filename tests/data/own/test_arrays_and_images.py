from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from torchvision.datasets import ImageFolder
from torchvision.transforms import ToTensor

from parambudget.system.errors import InputError
from tests.data.own.tables import actions, arrays, cautions, fruit, identity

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
        ({"arr_0": PIXELS, "arr_1": LABELS}, "holds arr_0, arr_1. Save x_train"),
        ({"x_train": PIXELS, "y_train": LABELS, "x_test": PIXELS}, "has x_test but no y_test"),
        ({"train_a": PIXELS, "test_x": PIXELS, "test_y": LABELS}, "Save x_train"),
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


@pytest.mark.parametrize(
    ("x", "y"),
    [("{}_images", "{}_labels"), ("{}_x", "{}_y"), ("X{}", "Y{}"), ("data_{}", "target_{}")],
)
def test_other_names_for_the_arrays_give_what_kerass_give(read, x, y):
    def save(x, y):
        parts = {"train": slice(12), "val": slice(12, 15), "test": slice(15, None)}
        pairs = (
            {x.format(p): PIXELS[rows], y.format(p): LABELS[rows, None]}
            for p, rows in parts.items()
        )
        np.savez("a.npz", **{name: array for pair in pairs for name, array in pair.items()})
        return read(path="a.npz")

    assert identity(save(x, y)) == identity(save("x_{}", "y_{}"))


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("training_set", "test_set"),
        ("seg_train/seg_train", "seg_test/seg_test"),
        ("archive/pets/Train Data", "archive/pets/ValidationData"),
        ("train", "test_images"),
    ],
)
def test_the_parts_are_found_under_other_names_and_inside_wrappers(read, train, test):
    for root, folders in {"plain": ("train", "test"), "other": (train, test)}.items():
        for folder, pixels in zip(folders, (PIXELS[:14], PIXELS[14:]), strict=True):
            save_images(Path(root, folder), pixels)
    reading = read(path="other")
    assert (identity(reading), cautions(reading)) == (identity(read(path="plain")), {})


def test_a_doubled_folder_and_a_class_called_train_are_classes(read):
    save_images("pets/pets", PIXELS)
    assert identity(read(path="pets")) == identity(read(path="pets/pets"))
    Path("pets/pets/cat").rename("pets/pets/train")
    assert read(path="pets").data.description.classes == ("dog é", "train")


@pytest.mark.parametrize("test", ["test", "test/unknown"])
def test_a_test_folder_without_classes_gives_way_to_a_split_or_to_val(read, test):
    save_images("pets/train", PIXELS)
    Path("pets", test).mkdir(parents=True)
    Image.fromarray(PIXELS[0]).save(Path("pets", test, "0.png"))
    reading = read(path="pets")
    assert identity(reading) == identity(read(path="pets/train"))
    assert actions(reading).startswith("pets/test has no folder for each class")
    with pytest.raises(InputError, match="Leave `test` out"):
        read(path="pets/train", test="pets/test")
    save_images("pets/val", PIXELS[:3])
    assert read(path="pets").data.description.test_examples == 3


def test_folders_that_are_no_classes_are_never_taken_for_them_in_silence(read):
    for part in ("2019", "2020"):
        save_images(f"pets/{part}", PIXELS)
    with pytest.raises(InputError, match="each holds the folders “cat”, “dog é”"):
        read(path="pets")
    assert read(path="pets", independent_rows=True).data.description.classes == ("2019", "2020")
    save_images("scans", PIXELS)
    Path("scans/cat/masks").mkdir()
    with pytest.raises(InputError, match="a folder called “masks”"):
        read(path="scans")
    save_images("bare", PIXELS)
    Path("bare/cat").rename("bare/train")
    Path("bare/dog é").rename("bare/test")
    with pytest.raises(InputError, match="name parts and no classes"):
        read(path="bare")


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("{}_mask.png", "“mask”"),
        ("flipped-{}.png", "“flipped”"),
        ("{} - Copy.png", "“copy”"),
        ("{}.bmp", "share their name"),
    ],
)
def test_masks_and_copies_beside_their_images_are_refused(read, name, pattern):
    save_images("pets", PIXELS)
    assert cautions(read(path="pets")) == {}
    for path in list(Path("pets").glob("*/*")):
        Image.fromarray(PIXELS[0]).save(path.with_name(name.format(path.stem)))
    with pytest.raises(InputError, match=pattern):
        read(path="pets")
    assert read(path="pets", independent_rows=True).account.files[0].endswith("40 images")


@pytest.mark.parametrize("name", ["scan.tif", "film.gif"])
def test_an_image_with_several_pages_is_refused(read, name):
    save_images("pets", PIXELS)
    first, *others = map(Image.fromarray, PIXELS[:3])
    first.save(f"pets/cat/{name}", save_all=True, append_images=others)
    with pytest.raises(InputError, match=f"{name} has 3 pages or frames"):
        read(path="pets")


def test_all_broken_images_are_named_at_once(read):
    save_images("pets", PIXELS)
    whole = Path("pets/cat/0.png").read_bytes()
    for name, content in {"cat/a.jpg": b"", "cat/b.png": whole[:60], "dog é/c.jpg": b"<p>"}.items():
        Path("pets", name).write_bytes(content)
    with pytest.raises(InputError, match=r"3 files cannot .*cat/a\.jpg, .*b\.png, .*c\.jpg"):
        read(path="pets")
