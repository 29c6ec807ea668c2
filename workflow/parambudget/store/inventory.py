"""What the store holds, and which studies use it."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from parambudget.store.runs import DamagedRunError, RunRecord, RunStore
from parambudget.system.errors import InputError
from parambudget.system.layout import STORE_NAME, StudyFolder


@dataclass(frozen=True)
class Entry:
    run: str
    paths: tuple[Path, ...]  # its folder, or the file of a trial
    status: str  # ok, diverged, not fitted, unfinished or damaged
    record: RunRecord | None
    size: int
    studies: tuple[str, ...]


def take_inventory(results: Path) -> list[Entry]:
    store = RunStore(results / STORE_NAME)
    if not store.root.is_dir():
        raise InputError(
            f"there is no run store at {store.root.absolute()}. "
            "Go to the folder where the workflow ran, or pass --results."
        )
    # The store first: a study writes its plan before its runs, so none can be missed.
    runs = store.ids()
    users = _studies_by_run(results)
    return [_entry(store, run, tuple(sorted(users[run]))) for run in runs]


def _entry(store: RunStore, run: str, studies: tuple[str, ...]) -> Entry:
    status, record = "unfinished", None
    if store.has(run):
        try:
            record = store.record(run)
            store.verify(run)
            status = record.status
        except DamagedRunError:
            status = "damaged"
    paths = tuple(filter(Path.exists, (store.folder(run), store.trial_file(run))))
    files = filter(Path.is_file, (*paths, *store.folder(run).glob("[!.]*")))
    size = sum(path.stat().st_size for path in files)
    return Entry(run, paths, status, record, size, studies)


def _studies_by_run(results: Path) -> dict[str, set[str]]:
    """The studies that use each run: for their tables, or because they set out to train it."""
    users: dict[str, set[str]] = defaultdict(set)
    for folder in map(StudyFolder, results.iterdir()):
        for path in filter(Path.is_file, (folder.plan, folder.provenance)):
            for run in runs_named_in(path):
                users[run].add(folder.path.name)
    return users


def runs_named_in(path: Path) -> list[str]:
    """The runs of a study's plan or provenance, with any baselines."""
    try:
        document = dict(json.loads(path.read_bytes()))
        return [*document["runs"], *document.get("baselines", ())]
    except FileNotFoundError:
        raise InputError(f"{path} is missing. Copy it there, or run the study again.") from None
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path} is damaged, so it is unknown which runs that study uses. "
            "Delete the file and run the study again."
        ) from error
