"""Which of the folders of images are the parts and the classes, and what looks wrong with that."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from parambudget.data.account import Account, quoted, some
from parambudget.data.own.formats import paths
from parambudget.data.own.target import without_labels
from parambudget.study.own_data import OwnData
from parambudget.system.errors import InputError
from parambudget.system.files import is_hidden

_TRAINING_WORDS = ("train", "training")
_TEST_WORDS = ("test", "testing", "val", "valid", "validation", "eval", "dev")  # best first
_MASK_WORDS = {"mask", "masks", "seg", "segmentation", "gt", "annotation", "label"}
_MASK_FOLDERS = {"masks", "segmentations", "gt", "ground_truth", "annotations"}
_MANY_DERIVED = 0.05  # of the images
_IF_MEANT = "To use every image as it lies, set `independent_rows: true` under `dataset`."


def subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir() and not is_hidden(path.name))


def part_folders(settings: OwnData, account: Account) -> list[Path]:
    """The folder that holds the classes to train on and, if there is one, that of the test."""
    root, *given = paths(settings)
    while not (parts := _parts_in(root)) and (inner := _unwrapped(root, 1)) != root:
        root = inner
    training, *tests = parts or [root]
    classes = _unwrapped(training)
    if given and not _has_labels(given[0], classes):
        raise without_labels(f"{given[0]} has no folder for each class. It")
    labelled = [folder for folder in tests if _has_labels(folder, classes)]
    used = [training, *(given or labelled[:1])]
    if tests and not given and tests[0] not in used:
        instead = labelled[0] if labelled else f"a part of {training}"
        account.actions.append(
            f"{tests[0]} has no folder for each class, so the test part is {instead} instead."
        )
    if unused := [folder.name for folder in subfolders(root) if parts and folder not in used]:
        account.left_out.append(f"The other folders of {root}: {some(unused)}.")
    _check_classes(classes, settings)
    return [classes, *(_classes_of(test, classes) for test in used[1:])]


def _parts_in(root: Path) -> list[Path]:
    """The folder of the training part, then those that might be the test, best first. Or none."""

    def named(words: Sequence[str]) -> list[Path]:
        exact = [f for word in words for f in subfolders(root) if f.name.lower() == word]
        loose = (f for word in words for f in subfolders(root) if word in _part_words(f.name))
        return list(dict.fromkeys([*exact, *loose]))

    # A class may be called "train" too, but it has no folders inside.
    training = [folder for folder in named(_TRAINING_WORDS) if subfolders(folder)][:1]
    tests = [folder for folder in named(_TEST_WORDS) if folder not in training]
    if training and training[0].name.lower() in _TRAINING_WORDS:
        # Beside a plain `train`, a folder such as `val2017` or `dev` is not taken for the test.
        return training + [
            f for f in tests if f.name.lower() in _TEST_WORDS[:5] or "test" in f.name.lower()
        ]
    is_sure = training and (tests or {*_part_words(training[0].name)} <= {*_TRAINING_WORDS, ""})
    return [*training, *tests] if is_sure else []


def _part_words(name: str) -> list[str]:
    return [re.sub("(set|data|images)$", "", word) for word in _words(name)]


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def _unwrapped(folder: Path, levels: int = 10) -> Path:
    """Go down while a folder holds only one other with folders inside, as archives unpack."""
    inside = subfolders(folder)
    is_wrapper = levels and len(inside) == 1 and subfolders(inside[0])
    return _unwrapped(inside[0], levels - 1) if is_wrapper else folder


def _has_labels(test: Path, training: Path) -> bool:
    """Whether a test folder has classes. A lone folder such as `unknown` is none."""
    folder = _classes_of(test, training)
    return len(subfolders(folder)) > 1 or _share_a_class(folder, training)


def _classes_of(test: Path, training: Path) -> Path:
    return test if _share_a_class(test, training) else _unwrapped(test)


def _share_a_class(*folders: Path) -> bool:
    first, second = ({each.name.casefold() for each in subfolders(folder)} for folder in folders)
    return bool(first & second)


def _check_classes(folder: Path, settings: OwnData) -> None:
    inside = {c.name: {f.name for f in subfolders(_unwrapped(c))} for c in subfolders(folder)}
    words = [set(_part_words(name)) for name in inside]
    are_parts = len(words) > 1 and all(own & {*_TRAINING_WORDS, *_TEST_WORDS} for own in words)
    if are_parts and any(own & {*_TEST_WORDS} for own in words):
        raise InputError(
            f"{folder} holds {some(list(inside))}, which name parts and no classes. Sort the "
            "images of each into a folder for each class."
        )
    counts = Counter(name for own in inside.values() for name in own)
    shared = sorted(name for name, count in counts.items() if count == len(inside) > 1)
    copies = [name for name, own in inside.items() if len(own & inside.keys() - {name}) > 1]
    masks = [name for name in (*counts, *inside) if name.lower() in _MASK_FOLDERS]
    evidence = (
        (masks and f"a folder called “{masks[0]}” is among them, or mixed into them")
        or (copies and f"“{copies[0]}” holds folders that are named like the other classes")
        or (len(shared) > 1 and f"each holds the folders {quoted(shared)}, which are mixed into it")
    )
    if evidence and not settings.independent_rows:
        raise InputError(
            f"The classes of {folder} would be {quoted(inside)}, but {evidence}. Rearrange the "
            f"folders, or let `path` and `test` name those that hold the classes. {_IF_MEANT}"
        )


def refuse_derived_images(files: Sequence[str], folder: Path) -> None:
    """Refuse masks or altered copies, which go by an image's name with a word added."""
    places = [(path.parent, path.stem) for path in map(Path, files)]
    counts, names = Counter(places), {(parent, _plain(stem)) for parent, stem in places}
    sizes = Counter(parent for parent, _ in places)
    with_word = Counter((parent, word) for parent, stem in places for word in {*_words(stem)})
    derived: dict[str, list[str]] = {}
    for file, (parent, stem) in zip(files, places, strict=True):
        for word in dict.fromkeys(_words(stem)):
            # Further masks of one image are numbered.
            bases = (_plain(re.sub(f"(?i){word}{end}", " ", stem)) for end in ("", r"[\W_]\d+$"))
            is_added = any((parent, base) in names for base in bases if base != _plain(stem))
            if with_word[parent, word] < sizes[parent] and (is_added or word in _MASK_WORDS):
                derived.setdefault(f"have “{word}” added to their name", []).append(file)
        if counts[parent, stem] > 1:
            derived.setdefault("share their name with another", []).append(file)
    pattern, found = max(derived.items(), key=lambda item: len(item[1]), default=("", []))
    if len(found) >= max(2, _MANY_DERIVED * len(files)):
        raise InputError(
            f"{len(found):,} of the {len(files):,} images in {folder} {pattern}, such as "
            f"{found[0]}. If they are masks or altered copies, move them out of the folder that "
            f"`path` names. {_IF_MEANT}"
        )


def _plain(stem: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", stem.lower()))
