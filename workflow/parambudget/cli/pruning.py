"""`parambudget runs` and `parambudget prune`: what is stored, and removing what no study uses."""

import shutil
from pathlib import Path

from tabulate import tabulate

from parambudget.data.source import decoded
from parambudget.learners.families import learner_of
from parambudget.planning.plan import StudyPlan
from parambudget.records.specs import MLP
from parambudget.store.inventory import Entry, take_inventory
from parambudget.system.layout import DATA, DECODED, RESULTS, StudyFolder

_COLUMNS = ("run", "status", "widths", "seed", "learning rate", "training code", "MB", "used by")


def prune(results: Path, confirmed: bool) -> None:
    runs = [entry for entry in take_inventory(results) if not entry.studies]
    data = _unused_data(results)
    if runs:
        show_runs(runs)
    else:
        print("Every stored run is in use.")
    if data:
        files = [file for path in data for file in (path.iterdir() if path.is_dir() else [path])]
        print(*data, sep="\n")
        print(f"Decoded data: {sum(file.stat().st_size for file in files) / 1e6:,.1f} MB")
    if not (runs or data):
        return
    if not confirmed:
        print("No study uses these. Nothing was removed; add --yes to remove them.")
        return
    for path in (*(path for entry in runs for path in entry.paths), *data):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
    print("Removed them.")


def _unused_data(results: Path) -> list[Path]:
    """The prepared arrays and planning's copies that no study's plan names. Downloads stay."""
    # The data first: a study writes its plan before it prepares any, so none can be missed.
    prepared = sorted((results / DATA.name).glob("*-code-*/"))
    # Beside a copy of results/ under another name, these would be those of the original.
    copies = (
        sorted((results.parent / DECODED).glob("[!.]*")) if results.name == RESULTS.name else []
    )
    used = set()
    for folder in map(StudyFolder, results.iterdir()):
        for path in filter(Path.is_file, (folder.plan, folder.aggregated_plan)):
            for place, source in StudyPlan.read(path).to_prepare().items():
                used.add(place.name)
                if source.settings:
                    used.add(decoded(source.settings).attachment.stem)
    unused = [path for path in prepared if path.name not in used]
    return unused + [path for path in copies if path.stem not in used]


def show_runs(entries: list[Entry]) -> None:
    print(tabulate(map(_row, entries), _COLUMNS, disable_numparse=True))
    print(f"Runs: {len(entries):,} ({sum(entry.size for entry in entries) / 1e6:,.1f} MB)")


def _row(entry: Entry) -> list[object]:
    settings: list[object] = [""] * 4
    if entry.record:
        spec = entry.record.spec
        family = f"{spec.model.family} " if spec.model != MLP else ""
        settings = [f"{family}{list(spec.widths)}", spec.seed, spec.learning_rate, spec.code]
        if spec.is_estimator:
            settings[0], settings[2] = spec.model.family, ""
        if entry.record.purpose == "baseline":
            settings[:3] = [f"baseline: {learner_of(spec).title}", "", ""]
    size, studies = f"{entry.size / 1e6:.1f}", ", ".join(entry.studies)
    return [entry.run, entry.status, *settings, size, studies]
