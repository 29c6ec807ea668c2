"""What a study of the user's own data gets where it says nothing."""

from pathlib import Path

import numpy as np
import pytest

from parambudget.data.source import DataSource
from parambudget.planning.defaults import RATES, with_defaults
from parambudget.planning.planner import make_plan, without_a_verdict
from parambudget.study.model import Study
from parambudget.study.own_data import OwnData
from parambudget.study.reading import read_study, study_of_module, write_study
from parambudget.system.errors import InputError
from tests.data.own.tables import fruit, planks
from tests.in_process import trained_study, without_child_processes

PLANKS, FRUIT = ({"path": f"{name}.csv", "target": "kind"} for name in ("planks", "fruit"))


@pytest.fixture
def plan(tmp_path, monkeypatch):
    def plan(**settings):
        study = {"name": "a", "architectures": {"a": [4], "b": [5]}} | settings
        return make_plan(
            Study.model_validate(study if "datasets" in study else {"dataset": PLANKS} | study)
        )

    monkeypatch.chdir(tmp_path)
    planks(100).assign(day=np.arange(100), site=np.arange(100) % 6).to_csv(
        "planks.csv", index=False
    )
    planks(50, 1).assign(day=1, site=1).to_csv("test.csv", index=False)
    planks(60, 2).assign(day=1, site=1).to_csv("more.csv", index=False)
    fruit().to_csv("fruit.csv", index=False)
    with without_child_processes():
        yield plan


@pytest.mark.parametrize(
    ("examples", "folds", "splits"),
    [
        *((2500, 5, 40), (2501, 5, 20), (10_000, 5, 20), (50_000, 5, 10), (50_001, 5, 5)),
        *((1000, 3, 39), (20_000, 4, 8), (60_000, 10, 5), (1000, 0, 40), (7, 5, 1)),
    ],
)
def test_the_splits_go_by_the_size_and_make_whole_rounds(examples, folds, splits):
    study = Study(name="a", dataset=OwnData(**PLANKS), architectures={"a": (4,)})
    data = DataSource("", {}, 1, None, examples, examples // 5, 2, pool="x", folds=folds)
    assert with_defaults(study, data).splits == splits


@pytest.mark.parametrize(
    ("settings", "splits", "seeds"),
    [
        ({}, 40, 1),
        ({"splits": 1}, 1, 5),
        ({"seeds": 3}, 40, 3),
        ({"dataset": PLANKS | {"test": "test.csv"}}, 1, 5),
        ({"dataset": PLANKS | {"group": "site"}}, 6, 1),
        ({"dataset": PLANKS | {"time": "day"}}, 7, 1),  # The last has 0.8⁶ = 26% of the rows.
        ({"dataset": "mnist"}, 1, 3),
    ],
)
def test_the_splits_and_seeds_suit_the_data(plan, settings, splits, seeds):
    study = plan(**settings).study
    assert (study.splits, len(study.seeds)) == (splits, seeds)


def of_b(**own):
    return {"architectures": {"a": [4], "b": {"widths": [5]} | own}}


@pytest.mark.parametrize(
    ("settings", "a", "b"),
    [
        ({}, (500, 16), (500, 16)),
        ({"training": {"epochs": 7}}, (7, None), (7, None)),
        ({"vary": {"epochs": [7]}}, (7, None), (7, None)),
        ({"training": {"patience": 3}}, (500, 3), (500, 3)),
        ({"vary": {"patience": [3]}}, (500, 3), (500, 3)),
        ({"training": {"patience": None}}, (20, None), (20, None)),
        (of_b(training={"epochs": 7}), (500, 16), (7, None)),
        (of_b(training={"epochs": 7}) | {"training": {"patience": 3}}, (500, 3), (7, 3)),
        (of_b(training={"patience": None}), (500, 16), (20, None)),
        (of_b(training={"patience": 3}) | {"training": {"patience": None}}, (20, None), (500, 3)),
        ({"dataset": "mnist"}, (20, None), (20, None)),
    ],
)
def test_runs_stop_early_unless_they_are_given_epochs_alone(plan, settings, a, b):
    runs = plan(**settings, splits=1, seeds=1).runs
    assert [(run.spec.epochs, run.spec.patience) for run in runs] == [a, b]


@pytest.mark.parametrize(
    ("settings", "a", "b"),
    [
        ({}, RATES, RATES),
        ({"training": {"learning_rate": 0.001}}, (), ()),
        ({"vary": {"learning_rate": [0.1]}}, (), ()),
        ({"tuning": None}, (), ()),
        ({"tuning": {"dropout": [0, 0.1], "seeds": 1}}, (0.001,) * 2, (0.001,) * 2),
        (of_b(training={"learning_rate": 0.1}), RATES, ()),
        ({"training": {"optimizer": "sgd"}}, *[pytest.approx([10 * rate for rate in RATES])] * 2),
    ],
)
def test_the_rate_is_searched_unless_the_study_gives_one_or_tunes(plan, settings, a, b):
    (dataset,) = plan(**settings, splits=1).datasets
    tried = [[t.spec.learning_rate for t in dataset.trials if t.architecture == n] for n in "ab"]
    assert list(map(tuple, tried)) == [a, b]


@pytest.mark.parametrize(
    ("others", "primaries"),
    [
        ({}, []),
        ({"fixed": PLANKS | {"path": "more.csv", "test": "test.csv"}}, ["test_rmse"]),
        ({"mnist": "mnist"}, ["test_accuracy"]),
    ],
)
def test_each_dataset_has_its_own_defaults_also_in_the_written_study(plan, others, primaries):
    datasets = {"fruit": FRUIT, "planks": PLANKS} | others
    whole = plan(datasets=datasets)
    alone = [run.id for each in datasets.values() for run in plan(dataset=each).runs]
    write_study(whole.study, Path("written.yaml"))
    for each in (whole, make_plan(read_study([Path("written.yaml")], {}))):
        assert [run.id for run in each.runs] == alone
        assert [d.study.analysis.metric for d in each.datasets] == [
            "test_loss",
            "test_rmse",
            *primaries,
        ]


def test_a_schedule_needs_the_epochs_that_it_spans():
    study = {"name": "a", "dataset": PLANKS} | of_b(training={"warmup": 0.1})
    with pytest.raises(InputError, match=r"training\.epochs: is missing"):
        study_of_module(study)
    for mended in (of_b(training={"warmup": 0.1, "epochs": 9}), {"dataset": "mnist"}):
        assert study_of_module(study | mended).values("warmup") == (0, 0.1)


def test_two_groups_are_refused_with_a_remedy_that_works(plan):
    planks(100).assign(site=np.arange(100) % 2).to_csv("planks.csv", index=False)
    study = {"dataset": PLANKS | {"group": "site"}, "architectures": {"a": [4]}}
    with pytest.raises(InputError, match=r"a single group.*Set `epochs` and `learning_rate`"):
        trained_study(**study)
    assert len(trained_study(**study, training={"epochs": 1, "learning_rate": 0.1}).runs) == 2


def test_a_design_without_a_verdict_is_named_before_it_trains(plan):
    def tables(count, depths):
        datasets = {str(n): PLANKS | {"path": f"{n}.csv"} for n in range(count)}
        for n in range(count):
            planks(30, n).to_csv(f"{n}.csv", index=False)
        architectures = {str(depth): [4] * depth for depth in range(1, depths + 1)}
        return without_a_verdict(plan(datasets=datasets, architectures=architectures, splits=1))

    assert "6 architectures take 10 datasets, and the study has 8" in tables(8, 6)
    assert "one run of each" in without_a_verdict(plan(splits=1, seeds=1))
    assert tables(6, 2) == tables(2, 1) == without_a_verdict(plan()) == ""
