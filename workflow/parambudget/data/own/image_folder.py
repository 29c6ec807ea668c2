"""A folder of images with a sub-folder for each class, as torchvision's ImageFolder finds them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from torchvision.datasets.folder import IMG_EXTENSIONS, has_file_allowed_extension, make_dataset
from torchvision.transforms.functional import resize

from parambudget.data.account import Account, LoadedData, some
from parambudget.data.own.arrays import read_arrays
from parambudget.data.own.image_layout import part_folders, refuse_derived_images, subfolders
from parambudget.data.own.sheet import tidy
from parambudget.data.own.spellings import respelled
from parambudget.data.own.target import make_target
from parambudget.data.source import require_within_limits
from parambudget.records.datasets import Grid
from parambudget.study.own_data import OwnData
from parambudget.system.errors import InputError
from parambudget.system.files import visible_files

_EXTENSIONS = (*IMG_EXTENSIONS, ".gif")
_MOST_NAMED = 50  # of the images that cannot be read


def read_image_folder(settings: OwnData) -> LoadedData:
    account = Account()
    parts = [_samples(folder, settings, account) for folder in part_folders(settings, account)]
    files, labels = zip(*(sample for part in parts for sample in part), strict=True)
    given = np.repeat([False, True], list(map(len, parts))) if len(parts) > 1 else None
    classes = respelled(np.array(labels, object), given, "class", account)
    target = make_target(classes, "classification", settings.path, account)
    account.task = "with a class for each folder"
    try:
        pixels = _pixels(files, settings)
    except _UnreadableError:
        _require_readable(files)
        raise
    return read_arrays(
        pixels, Grid(pixels.shape[1], pixels.shape[2:]), target, given, settings, account
    )


def _samples(folder: Path, settings: OwnData, account: Account) -> list[tuple[str, str]]:
    visible, names = {f.path for f in visible_files(folder)}, [f.name for f in subfolders(folder)]

    def is_image(path: str) -> bool:
        return path in visible and has_file_allowed_extension(path, _EXTENSIONS)

    classes = {name: position for position, name in enumerate(names)}
    found = make_dataset(folder, classes, None, is_image, allow_empty=True) if names else []
    if not found:
        raise InputError(
            f"{folder} holds neither a sub-folder of images for each class, nor IDX files such as "
            "train-images-idx3-ubyte. Name such a folder or a file, or for a folder of texts add "
            "`task: language_model`."
        )
    account.files.append(f"{folder}: {len(found):,} images")
    if others := sorted(Path(path).name for path in visible - {path for path, _ in found}):
        account.left_out.append(f"Files of {folder} that are no image of a class: {some(others)}.")
    if empty := sorted(set(names) - {names[position] for _, position in found}):
        account.left_out.append(f"Folders of {folder} without an image: {some(empty)}.")
    if not settings.independent_rows:
        refuse_derived_images([path for path, _ in found], folder)
    return [(path, tidy(names[position])) for path, position in found]


def _pixels(files: tuple[str, ...], settings: OwnData) -> NDArray[Any]:
    """Examples × channels × height × width, from 0 to 255. One channel, unless any has colour."""
    remedy = "Set `image_size` under `dataset`, such as 32 or [32, 48]"
    pixels = np.zeros((len(files), 0, *_loaded(files[0], settings).shape[1:]), np.uint8)
    for position, file in enumerate(files):
        image = _loaded(file, settings)
        if image.shape[1:] != pixels.shape[2:]:
            raise InputError(
                f"{file} is {image.shape[1]} high and {image.shape[2]} wide, but {files[0]} is "
                f"{pixels.shape[2]} by {pixels.shape[3]}. {remedy}."
            )
        if len(image) > pixels.shape[1]:
            require_within_limits(Path(settings.path), len(files) * image.size, remedy)
            grown = np.zeros((len(files), *image.shape), pixels.dtype)
            grown[:position] = pixels[:position] if position else 0
            pixels = grown
        pixels = pixels.astype(np.promote_types(pixels.dtype, image.dtype), copy=False)
        pixels[position] = image
    return pixels


def _loaded(file: str, settings: OwnData) -> NDArray[Any]:
    with _opened(file) as stored:
        # A camera's JPEG (MPO) has its previews as further frames.
        if stored.format != "MPO" and (pages := getattr(stored, "n_frames", 1)) > 1:
            raise InputError(
                f"{file} has {pages:,} pages or frames, and an example is one image. Save the page "
                "that you mean, or all pages as the channels of an array in an NPZ file."
            )
        image = ImageOps.exif_transpose(stored)
        if deep := image.mode.startswith(("I", "F")):  # converting would clip these
            levels = np.asarray(image, np.float32)
            image = Image.fromarray(levels if image.mode == "F" else levels / 257)
        else:
            white = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    if settings.image_size:
        image = resize(image, list(settings.image_size))
    values = np.asarray(image)
    if deep:
        return values[None]
    channels = values.transpose(2, 0, 1)
    return channels[:1] if (channels == channels[0]).all() else channels


@contextmanager
def _opened(file: str) -> Iterator[Image.Image]:
    try:
        with Image.open(file) as image:
            yield image
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise _UnreadableError(
            f"{file} cannot be read as an image. Replace or remove it."
        ) from error


class _UnreadableError(InputError):
    pass


def _require_readable(files: tuple[str, ...]) -> None:
    """Name all broken files together, so that they can be mended in one go."""
    broken = []
    for file in files:
        try:
            with _opened(file) as image:
                image.load()
        except _UnreadableError:
            broken.append(file)
    if len(broken) > 1:
        raise InputError(
            f"{len(broken):,} files cannot be read as an image: {some(broken, _MOST_NAMED)}. "
            "Replace or remove them."
        )
