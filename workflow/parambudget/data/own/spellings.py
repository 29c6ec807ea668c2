"""Labels that differ only in capitals, a final dot or a letter's form."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from parambudget.data.account import Account, some
from parambudget.data.own.cells import Texts
from parambudget.data.splitting import Mask


def spelled_alike(labels: Iterable[str]) -> str:
    """Name the labels that are spelled nearly alike, if any."""
    alike = [" and ".join(f"“{label}”" for label in own) for own in _variants(labels)]
    return f"{some(alike)} are both common, and are kept apart" if alike else ""


def respelled(labels: Texts, in_test_file: Mask | None, name: str, account: Account) -> Texts:
    """Read a rare spelling as the common one, and a test file's own as the training file's."""
    if not (variants := _variants(labels)):
        return labels
    counts = Counter(labels if in_test_file is None else labels[~in_test_file])
    matches: dict[str, str] = {}
    for own in variants:
        usual = max(own, key=counts.__getitem__)
        slips = [each for each in own if each != usual and _is_a_slip(counts[each], counts[usual])]
        if len(slips) == len(own) - 1:  # beside two common spellings, a slip may mean either
            matches |= dict.fromkeys(slips, usual)
    if matches:
        pairs = some([f"“{slip}” as “{usual}”" for slip, usual in matches.items()])
        account.actions.append(f"In “{name}”, rare spellings are read as the usual ones: {pairs}.")
    return np.array([matches.get(label, label) for label in labels], object)


def _is_a_slip(count: int, usual: int) -> bool:
    """A slip is a tenth as common as the usual one, or a third in one or two rows."""
    return count * (3 if count <= 2 else 10) <= usual


def _variants(labels: Iterable[str]) -> list[list[str]]:
    spellings = defaultdict(list)
    for label in sorted(set(labels)):
        spellings[_plain(label)].append(label)
    return [own for plain, own in spellings.items() if plain and len(own) > 1]


def _plain(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().rstrip(".")
