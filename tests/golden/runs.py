"""Training the golden runs in each way, and holding them to the figures that they gave before."""

import json
import shutil
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import yaml
from safetensors.numpy import load_file

from parambudget.data.prepared import data_of_runs
from parambudget.planning.code_ids import PARTS, syntax_hash, traits_of
from parambudget.planning.tuning import with_choices
from parambudget.records.specs import RunSpec
from parambudget.store.outputs import scores_of
from parambudget.store.runs import RunStore, run_id
from parambudget.study.model import Study
from parambudget.system.layout import PACKAGE, STORE
from parambudget.training.devices import Cpu, open_device
from parambudget.training.job import train_into_store
from parambudget.training.reference import ReferenceEngine
from tests.in_process import do_jobs, without_child_processes
from tests.stand_in_gpu import stand_in_gpu
from tests.training.engines import only_kernel

STUDIES = yaml.safe_load(Path(__file__).with_name("studies.yaml").read_text())
FIGURES = Path(__file__).with_name("figures.json")
WAYS = ("cpu", "resumed", "matrices", "reference engine", "gpu stand-in")
RUNS = RunStore(STORE)
TRAINING = "await_training"  # the rule that needs the runs and nothing else
_WITH_BASELINES = ("optimisers", "controls", "text")  # one of each task
# Relative, and at least 15 times what engines and instruction sets were seen to differ by.
ROUNDING = 1e-5
ROUNDING_OF_GRADIENTS = 3e-3  # an update includes the biases that `figures_of` leaves out


@dataclass
class Golden:
    spec: RunSpec
    traits: set[str]
    figures: dict[str, dict[str, list[float]]]  # for each way


class ReferenceCpu(Cpu):
    def runs_at_once(self, specs, data):
        return 1

    def engine(self, specs, states, datasets):
        return ReferenceEngine(*specs, *states, *datasets)


def recorded():
    return json.loads(FIGURES.read_text())


def train_golden(name):
    """One study's runs by their labels, trained in the working directory on `write_data`."""
    study, runs = Study.model_validate({"name": name} | STUDIES[name]), {}
    plan = do_jobs(study, "tables" if study.inside or name in _WITH_BASELINES else TRAINING).plan
    if name in _WITH_BASELINES:
        runs |= _baselines(plan)
    # An estimator has no engines and is never resumed.
    for way in WAYS if plan.study.networks == list(plan.study.architectures) else WAYS[:1]:
        if way != "cpu":
            _train(plan, way)
        for run in with_choices(plan.runs_by_id.values(), RUNS):
            golden = Golden(run.spec, traits_of(run.spec, plan.data_of(run)), {})
            if run.spec.is_estimator:
                figures = {"losses": [scores_of(RUNS, run.id)["loss"]]}
            else:
                figures = figures_of(RUNS.place(run.id))
            runs.setdefault(f"{name}: {run.label}", golden).figures[way] = figures
        shutil.rmtree(STORE)
    return runs


def _baselines(plan):
    return {
        f"{plan.study.name}: {run.architecture} baseline": Golden(
            run.spec,
            traits_of(run.spec, plan.data_of(run)),
            {"cpu": {"losses": [scores_of(RUNS, run.id)["loss"]]}},
        )
        for run in plan.baselines.values()
    }


def _train(plan, way):
    """Train in one of the further ways, without replays, which always use the reference engine."""
    study = plan.study.model_copy(update={"inside": ()})
    if way == "resumed":
        specs = {run: replace(run.spec, epochs=1) for run in plan.runs_by_id.values()}
        shorter = [replace(r, id=run_id(s), spec=s) for r, s in specs.items() if not r.sweep]
        with without_child_processes():
            train_into_store(
                shorter, data_of_runs(plan.data_by_identity, plan.prepared), RUNS, Cpu()
            )
        do_jobs(study, TRAINING)
    elif way == "matrices":  # The golden networks are so small that they would all train in lanes.
        with only_kernel("matrices"):
            do_jobs(study, TRAINING)
    elif way == "reference engine":
        do_jobs(study, TRAINING, ReferenceCpu())
    else:
        with stand_in_gpu():
            do_jobs(study, TRAINING, open_device("cuda:0"))


def figures_of(place):
    """A stored run's results, from its files alone, so that any release's store can give them."""
    folder = zipfile.Path(place) if place.is_file() else place
    record = json.loads((folder / "run.json").read_text())
    history = record["history"]
    parts = ("running", "train", "test", "validation")
    scores = [e[part] for e in history for part in parts if e.get(part)]
    curves = [e["curve"] for e in history if e["curve"]]
    figures = {
        "sizes": [record["parameters"], len(history), record["data"]["train_examples"]],
        "losses": [score["loss"] for score in scores],
        "accuracies": [score["accuracy"] for score in scores if score["accuracy"] is not None],
        "curve": [sum(curve[name]) for curve in curves for name in ("steps", "correct")],
    }
    if record["status"] == "ok" and record["spec"]["seed"] >= 0:  # a trial keeps neither
        # Not the biases: some have no true gradient, and Adam turns their rounding into steps.
        stored = load_file(folder / "weights.safetensors")
        figures["weights"] = [_summary(stored[n]) for n in sorted(stored) if stored[n].ndim > 1]
        with np.load(folder / "predictions.npz") as stored:
            figures["predictions"] = [_summary(stored[key]) for key in ("predicted", "label")]
    if (trace := folder / "gradients.json").exists():
        probes = json.loads(trace.read_text())["probes"]
        measures = ("gradient_norm", "weight_norm", "update_ratio")
        figures["gradients"] = [probe[measure] for probe in probes for measure in measures]
    return figures


def _summary(array):
    """A norm that also depends on where each value stands, and on its sign."""
    values = array.astype(np.float64).ravel()
    return float(np.linalg.norm(values - np.abs(values).mean() * np.cos(np.arange(len(values)))))


def differences(golden, expected):
    """The kinds of figure that differ beyond rounding, each with the ways in which they do."""
    found = {}
    for way, figures in golden.figures.items():
        kinds = {*figures, *expected} - {"id"} - ({"gradients"} if way != "cpu" else set())
        kinds -= {"weights", "predictions"} if golden.spec.seed < 0 else set()
        for kind in sorted(kinds):
            now, before = figures.get(kind, []), expected.get(kind, [])
            tolerance = ROUNDING_OF_GRADIENTS if kind == "gradients" else ROUNDING
            if len(now) != len(before) or not np.allclose(now, before, tolerance, atol=1e-6):
                found.setdefault(kind, []).append(way)
    return found


def present_hashes(package=PACKAGE):
    return {part: syntax_hash(part, package) for part in PARTS}
