"""Writing the tables that `inside` asks for, from a study's stored weights and traces."""

from collections import defaultdict
from collections.abc import Callable

import pandas as pd
import torch

from parambudget.analysis.csv_files import joined, read_table, write_table
from parambudget.inside import bounds, layer_tables, norms, pieces
from parambudget.inside.gap_correlations import correlations_table, measures_by_run
from parambudget.inside.measures import GAP_TABLE, tables_of
from parambudget.inside.trained import TrainedRuns
from parambudget.planning.plan import StudyPlan
from parambudget.store.runs import RunStore
from parambudget.study.conditions import Condition, conditions

_MAKERS: dict[str, Callable[[TrainedRuns], pd.DataFrame]] = {
    "gradients": layer_tables.gradients_table,
    "units": layer_tables.units_table,
    "similarity": layer_tables.cka_table,
    "regions": pieces.regions_table,
    "norms": norms.norms_table,
    "rescaling": norms.rescaling_table,
    "bounds": bounds.bounds_table,
    "fits": pieces.fits_table,
    "knots": pieces.knots_table,
}


def look_inside(plan: StudyPlan, store: RunStore) -> None:
    # The order of a sum depends on the number of threads, and with it the last bits.
    torch.set_num_threads(1)
    names, folder = tables_of(plan.study.inside), plan.folder
    parts: dict[str, list[tuple[Condition, pd.DataFrame]]] = defaultdict(list)
    for condition in conditions(plan.study):
        trained = TrainedRuns(plan, condition, store)
        for name in filter(_MAKERS.__contains__, names):
            parts[name].append((condition, _MAKERS[name](trained)))
    tables = {name: joined(own) for name, own in parts.items()}
    if GAP_TABLE in names:
        (dataset,) = plan.datasets  # A study with `inside` has just one.
        runs = read_table(folder.table("runs"))
        tables[GAP_TABLE] = correlations_table(measures_by_run(runs, tables, dataset.task))
    for name, table in tables.items():
        write_table(table, folder.table(name))
        print(f"Wrote {folder.table(name)}")
