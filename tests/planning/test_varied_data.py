"""Studies whose conditions differ in their data, and the tutorial's networks."""

from pathlib import Path

import pytest
import yaml

from parambudget.inside.planning import require_measurable
from parambudget.planning.packs import local_packs
from parambudget.planning.planner import make_plan
from parambudget.study.reading import read_study, write_study
from parambudget.system.errors import InputError
from tests.samples import CHECKOUT, write_mnist_part

TENT = "dataset: {name: tent, train_examples: 100, test_examples: 20}\n"


@pytest.fixture
def plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def plan(text):
        study = {"name": "a", "architectures": {"net": [4]}, "seeds": 1} | yaml.safe_load(text)
        Path("study.yaml").write_text(yaml.safe_dump(study, sort_keys=False))
        require_measurable(made := make_plan(read_study([Path("study.yaml")], {})))
        return made

    return plan


def ids(plan):
    return [run.id for run in plan.runs]


def test_the_shipped_study_has_the_tutorials_networks_and_runs_again_as_it_is_written(plan):
    tent = plan((CHECKOUT / "config/studies/tent.yaml").read_text())
    runs = {(run.condition, run.architecture): run.spec for run in tent.runs}
    for depth in range(2, 7):
        widths = [spec.widths for (c, _), spec in runs.items() if c == f"difficulty={depth}"]
        assert widths == [(3,) * depth, (4 * depth - 1,), (3,) * depth, (32,) * depth]
    assert len(set(ids(tent))) == 5 * 4 * 20
    assert {name for (_, name), spec in runs.items() if "+" in spec.code} == {"constructed"}
    write_study(tent.study, Path("filled.yaml"))
    assert ids(make_plan(read_study([Path("filled.yaml")], {}))) == ids(tent)

    # Or two jobs would share a GPU.
    packs = local_packs(tent, list(tent.runs_by_id), ["cuda:0"], 1)
    assert [(len(pack.runs), len(pack.sources)) for pack in packs] == [(200, 5), (400, 5)]


def test_a_varied_difficulty_gives_the_runs_and_widths_of_each_alone(plan):
    shape = "architectures: {net: {depth: 1, budget: 500}}\n"
    data = "dataset: {{name: hierarchy, train_examples: 100, test_examples: 20, difficulty: {}}}\n"
    varied = plan(f"{shape}{data.format(4)}vary: {{difficulty: [2, 3]}}")
    assert ids(varied) == [ids(plan(shape + data.format(levels)))[0] for levels in (2, 3)]
    assert [run.spec.widths for run in varied.runs] == [(24,), (13,)]


def test_a_difficulty_that_is_varied_away_need_not_fit(plan):
    data = "dataset: {name: hierarchy, train_examples: 100, test_examples: 200, symbols: 2}\n"
    assert len(plan(data + "vary: {difficulty: [4, 5]}").runs) == 2
    with pytest.raises(InputError, match="dataset: has only 256 different inputs"):
        plan(data)


def test_an_alteration_that_changes_nothing_shares_the_plain_studys_runs(plan):
    varied = plan("vary: {subset: [60k, 500], random_labels: [-0.0, 50%]}")
    assert ids(varied)[0] == ids(plan("seeds: 1"))[0]
    assert ids(varied)[3] == ids(plan("training: {subset: 500, random_labels: 0.5}"))[0]
    assert len(set(ids(varied))) == 4
    assert list(varied.to_prepare()) == list(plan("seeds: 1").to_prepare())


def test_trials_train_on_as_few_examples_and_never_see_the_test_set(plan):
    tuned = plan("training: {subset: 500}\ntuning: {learning_rate: [0.1, 0.01]}")
    data = tuned.data_of(tuned.runs[0].sweep.trials[0])
    assert (data.train_examples, data.test_examples) == (500, 12_000)
    assert data.is_for_trials


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("training: {subset: 60001}", "60,001 training examples, and the data has 60,000"),
        ("vary: {random_labels: [0, 50]}", "random_labels, item 2: write a fraction from 0 to 1"),
        (f"{TENT}training: {{random_labels: 1}}", "`random_labels` needs classes"),
        ("vary: {difficulty: [2, 3]}", "needs the dataset sparse_parity, hierarchy or tent"),
        (f"{TENT}vary: {{difficulty: [2, 13]}}", "item 2: is 13; write at most 12"),
        ("dataset: hierarchy\nvary: {difficulty: [1]}", "item 1: has only 16 different inputs"),
        ("architectures: {a: {tent: deep}}", "architectures.a.tent: needs `dataset: tent`"),
        (f"{TENT}architectures: {{a: {{tent: constructed}}}}", "lacks `noise`"),
        (f"{TENT}architectures: {{a: {{tent: deep, noise: 0}}}}", "`tent: constructed` only"),
        (f"{TENT}architectures: {{a: {{tent: shallow, width: 4}}}}", "`tent: deep` only"),
        (f"{TENT}architectures: {{a: {{tent: deep, depth: 4}}}}", "cannot go with `tent`"),
        (
            f"{TENT}architectures: {{a: {{tent: constructed, noise: 0}}}}\n"
            "vary: {activation: [relu, tanh]}",
            "is a plain ReLU network",
        ),
        ("inside: fits", "`fits`, which needs `dataset: tent`"),
        (f"{TENT}inside: bounds", "needs a loss that is bounded"),
        ("inside: regions\ntraining: {layer_norm: true}", "needs an MLP with ReLUs"),
        ("inside: regions\narchitectures: {a: [2001]}", "2,001 hidden units, over the 2,000"),
    ],
)
def test_what_cannot_be_done_is_refused_before_any_training(plan, text, words):
    with pytest.raises(InputError) as refusal:
        plan(text)
    assert words in str(refusal.value)


def test_one_test_example_makes_no_segment(plan):
    write_mnist_part(Path("digits"), 20, 1)
    with pytest.raises(InputError, match="needs two test examples"):
        plan("dataset: {path: digits}\ninside: regions")
