"""From a plan's stored runs to its tables, provenance and filled-in study."""

from parambudget.analysis.comparisons import comparisons_table
from parambudget.analysis.csv_files import write_table
from parambudget.analysis.provenance import collect_provenance
from parambudget.analysis.tables import epochs_table, runs_table, summary_table
from parambudget.files import value_checksum, write_atomically
from parambudget.planning.plan import Plan
from parambudget.store.runs import RunStore
from parambudget.study.files import write_study


def aggregate(plan: Plan, store: RunStore) -> None:
    records = {run: store.record(run) for run in plan.runs_by_id}
    runs = runs_table(plan.runs, records)
    folder = plan.folder
    write_table(runs, folder.table("runs"))
    write_table(epochs_table(plan.runs, records), folder.table("epochs"))
    write_table(summary_table(runs), folder.table("summary"))
    write_table(comparisons_table(runs), folder.table("comparisons"))
    collect_provenance(plan, records).write(folder.provenance)
    write_study(plan.study, folder.config)
    checksums = {run: store.checksum(run) for run in records}
    write_atomically(folder.aggregated_runs, value_checksum(checksums))
    print(f"Runs aggregated: {len(runs):,}, of which diverged: {(runs['status'] != 'ok').sum():,}")
