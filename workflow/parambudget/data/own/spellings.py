"""Labels that differ only in capitals, a final dot or a letter's form."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from parambudget.data.account import Account, some
from parambudget.data.own.cells import Texts
from parambudget.data.splitting import Mask


def spelled_alike(labels: Iterable[str]) -> str:
    """Name the labels that are spelled nearly alike, if any."""
    groups = (own for own in _by_plain_form(labels).values() if len(own) > 1)
    alike = [" and ".join(f"“{label}”" for label in own) for own in groups]
    return f"{some(alike)} are spelled nearly alike, and are kept apart" if alike else ""


def as_in_training(labels: Texts, given: Mask | None, name: str, account: Account) -> Texts:
    """Respell the labels of a given test part that training has in just one other spelling."""
    if given is None:
        return labels
    trained = _by_plain_form(labels[~given])
    matches = {
        label: own[0]
        for label in sorted(set(labels[given]))
        if len(own := trained.get(_plain(label), [])) == 1 and own != [label] and _plain(label)
    }
    if not matches:
        return labels
    pairs = some([f"“{tested}” as “{known}”" for tested, known in matches.items()])
    account.caution(
        "matched_labels",
        name,
        f"The test part spells “{name}” otherwise than the training part. These were matched: "
        f"{pairs}. If those are different things, give them different names.",
    )
    return np.array([matches.get(label, label) for label in labels], object)


def _by_plain_form(labels: Iterable[str]) -> dict[str, list[str]]:
    spellings = defaultdict(list)
    for label in sorted(set(labels)):
        spellings[_plain(label)].append(label)
    return spellings


def _plain(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().rstrip(".")
