"""`parambudget.run` and `parambudget.plan`: a study from Python, as a dictionary or a path."""

import io
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager
from os import PathLike
from pathlib import Path

import pandas as pd

from parambudget.analysis.tables import parameters_table
from parambudget.cli.running import run_study
from parambudget.inside.planning import require_measurable
from parambudget.planning.backlog import find_backlog
from parambudget.planning.planner import make_plan
from parambudget.results import Results, open_results
from parambudget.store.runs import RunStore
from parambudget.study.reading import read_study, write_mapping
from parambudget.system.errors import InputError, with_remedy
from parambudget.system.layout import STORE
from parambudget.system.processes import answer, ask

GivenStudy = Mapping[str, object] | str | PathLike[str]

_NETWORK = ["architecture", "family", "widths", "parameters", "budget", "flops"]


def run(study: GivenStudy, directory: Path, cores: int | str) -> Results:
    if cores != "all" and not (str(cores).isdecimal() and int(cores)):
        raise InputError(f"`cores` is {cores!r}. Give a number from 1, or 'all'.")
    with _as_a_file(study, directory) as path:
        try:
            ending = run_study([path], ["--cores", str(cores)], directory)
        except KeyboardInterrupt:
            raise KeyboardInterrupt("The same call carries on from here.") from None
    assert ending.folder
    return open_results(directory / ending.folder)


def plan(study: GivenStudy, directory: Path) -> pd.DataFrame:
    # In a child process, since this one would remember a model's code from before an edit.
    with _as_a_file(study, directory) as path, chdir(directory):
        reply = ask("parambudget.cli.notebook", str(path).encode(), "Planning the study")
    return pd.read_json(io.StringIO(reply), orient="table")


@contextmanager
def _as_a_file(study: GivenStudy, directory: Path) -> Iterator[Path]:
    """Check the study and give its file. Any error that the user can mend is an `InputError`."""
    if not isinstance(study, Mapping | str | PathLike):
        raise InputError(
            f"the study is a {type(study).__name__}. Give a dictionary, or the path of a YAML file."
        )
    try:
        with tempfile.TemporaryDirectory() as scratch:
            if isinstance(study, Mapping):
                write_mapping(study, path := Path(scratch, "study.yaml"))
            else:
                read_study([path := Path(study).expanduser().absolute()], {})
            directory.mkdir(parents=True, exist_ok=True)
            yield path
    except OSError as error:
        raise InputError(with_remedy(error)) from None


def _arms(study_file: bytes) -> bytes:
    whole = make_plan(read_study([Path(study_file.decode())], {}))
    require_measurable(whole)
    missing, tables = set(find_backlog(whole, RunStore(STORE)).missing), []
    for part in whole.datasets:
        counts: Counter[tuple[str, str, str]] = Counter()
        for each in (*part.runs, *part.trials):
            arm = each.condition, each.architecture
            counts["trials" if each.is_trial else "runs", *arm] += 1
            counts["to_train", *arm] += each.id in missing
        arms = [arm for arm in part.arms if not arm.split]
        table = parameters_table(arms)[_NETWORK]
        for size in ("parameters", "flops"):  # An estimator has neither.
            table[size] = table[size].astype("Int64").where(table["widths"] != "")
        for column in ("runs", "trials", "to_train"):
            table[column] = [counts[column, arm.condition, arm.architecture] for arm in arms]
        if arms[0].condition:
            table.insert(0, "condition", [arm.condition for arm in arms])
        if part.name:
            table.insert(0, "dataset", part.name)
        tables.append(table)
    return pd.concat(tables, ignore_index=True).to_json(orient="table", index=False).encode()


if __name__ == "__main__":
    answer(_arms)
