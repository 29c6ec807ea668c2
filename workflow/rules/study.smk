# The study, the packs of its missing runs, and how its other stages know that they are outdated.

import json
import time
from functools import cache

from parambudget.data.catalog import CATALOG
from parambudget.inside.planning import PROBING_REPLAY, require_measurable, runs_to_replay
from parambudget.planning.backlog import find_backlog
from parambudget.planning.gpus import choose_gpus
from parambudget.planning.packs import cluster_packs, local_packs, require_memory
from parambudget.planning.planner import make_plan
from parambudget.store.runs import RunStore
from parambudget.study.reading import read_study, study_of_module
from parambudget.system.errors import InputError, plain_errors
from parambudget.system.files import value_checksum, write_atomically
from parambudget.system.fingerprints import SYNTAX, file_holds, fingerprint, stamp_matches
from parambudget.system.launch import AHEAD
from parambudget.system.layout import CACHE, DATA, MANUAL, PACKAGE


def the_study():
    """Read the study. A `configfile:` directive would merge the paper's into the user's."""
    if workflow.modifier.path_modifier.replace_prefix(str(STORE)) != str(STORE):
        raise InputError(f"parambudget writes into {RESULTS}/. Remove the module's prefix.")
    if config and not workflow.modifier.is_main_snakefile():
        return study_of_module(config)
    return read_study(workflow.configfiles, workflow.config_settings.config)


def is_being_run(path):
    """Whether a file is the study itself. As an output, --delete-all-output would delete it."""
    return any(Path(study).resolve() == path.resolve() for study in workflow.configfiles)


def runs_in_flight():
    """The cap of a cluster's profile, or None. The executor is unknown at this point."""
    limit = workflow.global_resources.get("cluster_runs")
    return None if limit is None or limit.value is None else max(1, int(limit.value))


def require_cluster_profile():
    if RUNS_IN_FLIGHT:
        return
    raise InputError(
        "jobs for a cluster are shaped by the resource `cluster_runs`, the most runs that are "
        "queued or running at once, and it is not set. Add `cluster_runs=2000` to `--resources` if "
        "you pass that flag, or else `cluster_runs: 2000` under `resources:` in your profile. "
        "A profile of your own must also ask for a GPU for the rule `train_on_gpu`, unless the "
        f"study has `device: cpu`. {MANUAL / 'cluster.md'} lists what it needs."
    )


@cache
def gpus(cores):
    return choose_gpus(PLAN, BACKLOG.missing, UNTRACED, PROBING_REPLAY, cores, not IN_CONDA)


def packs_of(runs, replay=None):
    """Share runs out among jobs. Each pack is keyed by its first run."""
    if RUNS_IN_FLIGHT:
        packs = cluster_packs(PLAN, runs, RUNS_IN_FLIGHT, replay)
    else:
        cores = workflow.resource_settings.cores or 1
        packs = local_packs(PLAN, runs, gpus(cores) if runs else [], cores, replay)
        # Given a limit on memory, Snakemake itself starts fewer jobs.
        limited = "mem_mb" in workflow.resource_settings.resources
        require_memory(packs, 1 if limited else cores)
    return {pack.first: pack for pack in packs}


def receipt(pack, place=None):
    device = pack.device.replace(":", "")  # some file systems refuse a colon
    # A trial keeps no folder in the store, and a tuned run has none until its settings are chosen.
    has_folder = not (pack.starts_with_trial or pack.waits_for_tuning)
    place = place or (STORE if has_folder else TUNED_RECEIPTS)
    return RECEIPT_PATTERN.format(
        place=place.name, first=pack.first, last=pack.last, device=device, study=STUDY.name
    )


def ready(folder):
    """The receipt for a folder of data. Studies share the folder, so it is no rule's output."""
    return Path(folder, f".prepared_{STUDY.name}")


def pack_of(wildcards):
    return (REPLAYS if is_replay(wildcards) else PACKS)[wildcards.first]


def needed_by(wildcards):
    pack = pack_of(wildcards)
    data = sorted({ready(PLAN.prepared(source)) for source in pack.sources.values()})
    if is_replay(wildcards):
        return [*data, FOLDER.trained]
    if pack.starts_with_trial:
        return [*data, just_written()]  # so that no earlier receipt stands in for this job's
    return [*data, *(rules.tune.output if pack.waits_for_tuning else [])]


RUNS_IN_FLIGHT = runs_in_flight()

with plain_errors():
    # Only a cluster runs jobs without cores. Its packs must not be planned for this machine.
    if workflow.resource_settings.nodes and not workflow.resource_settings.cores:
        require_cluster_profile()
    STUDY = the_study()
    PLAN = make_plan(STUDY)
    require_measurable(PLAN)
    BACKLOG = find_backlog(PLAN, RunStore(STORE))
    UNTRACED = runs_to_replay(PLAN, BACKLOG, RunStore(STORE))
    PACKS = packs_of(BACKLOG.missing)
    REPLAYS = packs_of(UNTRACED, PROBING_REPLAY)

FOLDER = PLAN.folder
LOGS = FOLDER.path / "logs"
RECEIPTS = list(map(receipt, PACKS.values()))


@cache  # Snakemake asks for a job's params twice.
def plan_as_json():
    return json.dumps(PLAN.document())


@cache
def just_written():
    """A file newer than any output: as an input, it makes a job run for any target."""
    path = CACHE / f"{STUDY.name}.now"
    with plain_errors():
        write_atomically(path, str(time.time_ns()))
    return path


class Stage:
    """A step that must rerun when its settings change, the code of its script, or its files.

    Its stamp is an output that is named by a hash of the first two and holds one of the last.
    Unlike Snakemake's own records in .snakemake/, a stamp travels with results/.
    """

    def __init__(self, name, settings, files, more_code=()):
        self.name, self.files = name, files
        self.key = value_checksum([settings, fingerprint(script(name), *more_code)])[:16]
        self.stamp = FOLDER.path / "work/stamps" / name / self.key

    def command(self, arguments):
        return command(self.name, arguments, stamping=[self.stamp, *self.files])

    def ahead(self, *arguments):
        """The words that make the job before this stage do it too. Its outputs need `update`."""
        return [AHEAD, self.stamp, *self.files, "--", script(self.name), *arguments]

    def is_current(self):
        return stamp_matches(self.stamp, self.files)

    def if_outdated(self, wildcards):
        """An input that forces the job. A missing stamp would not, if the target is another file."""
        return [] if self.is_current() else just_written()


def templates(suffix):
    """The prose of the report and its add-ons, which a stage counts among its code."""
    return sorted(PACKAGE.glob(f"*/templates/**/*.{suffix}"))


def if_runs_changed(wildcards):
    """An input that forces a job if runs are missing, or were retrained or replaced by a copy."""
    same = file_holds(FOLDER.aggregated_runs, value_checksum(BACKLOG.stored))
    return [] if same and not (BACKLOG.missing or BACKLOG.unfitted) else just_written()
