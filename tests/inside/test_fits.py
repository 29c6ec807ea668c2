"""A small tent study, from its data to its figures."""

import numpy as np
import pytest
import torch

import parambudget
from parambudget.composition import read_inputs
from parambudget.data.generators import tent
from parambudget.exact.network import on_unit_interval
from parambudget.inside.sections import fits
from parambudget.learners.families import first_state
from parambudget.records.streams import batch_order
from parambudget.study.datasets import Tent
from parambudget.system.layout import StudyFolder
from tests.in_process import trained_study


def sawtooth(x, depth):
    return np.arccos(np.cos(np.pi * 2**depth * x)) / np.pi


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    root = tmp_path_factory.mktemp("tent")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        plan = trained_study(
            dataset={"name": "tent", "train_examples": 2000, "test_examples": 100},
            architectures={
                "deep": {"tent": "deep"},
                "shallow": {"tent": "shallow"},
                "exact": {"tent": "constructed", "noise": 0},
                "noisy": {"tent": "constructed", "noise": 0.01},
            },
            seeds=2,
            training={"epochs": 3, "learning_rate": 0.003, "batch_size": 16},
            vary={"difficulty": [2, 5]},
            inside=["fits"],
        )
    return plan, root / plan.folder.path


def test_the_data_is_the_sawtooth_at_inputs_that_never_repeat():
    data = tent(Tent(difficulty=12, train_examples=3000, test_examples=3000)).data
    inputs = np.concatenate([data.train.inputs, data.test.inputs])[:, 0].astype(float)
    targets = np.concatenate([data.train.labels, data.test.labels])
    np.testing.assert_allclose(targets, sawtooth(inputs, 12), atol=1e-7)
    assert len(set(inputs)) == 6000
    assert np.histogram(inputs, 4, (0, 1))[0].min() > 1400


def test_every_error_is_that_of_the_torch_network_and_none_beats_its_bound(study):
    results = parambudget.load(study[1])
    table, knots = results.tables["fits"], results.tables["knots"]
    assert len(table) == 16
    x = (torch.arange(2**16, dtype=torch.float64) + 0.5) / 2**16
    for row in table.itertuples():
        y = results.model(row.run).double()(x[:, None]).detach().numpy()[:, 0]
        error = np.mean((y - sawtooth(x.numpy(), row.difficulty)) ** 2)
        assert row.squared_error == pytest.approx(error, rel=1e-4, abs=1e-12)
        own = knots[knots["run"] == row.run]
        np.testing.assert_allclose(np.interp(x, own["x"], own["y"]), y, atol=1e-9)
        assert row.pieces == len(own) - 1 <= row.most_pieces
        assert row.squared_error >= row.error_bound >= row.architecture_error_bound
    limited = table[table["architecture_error_bound"] > 0]
    assert set(zip(limited["architecture"], limited["difficulty"], strict=True)) == {("shallow", 5)}


def test_the_construction_starts_as_the_target_and_its_noise_is_as_large_as_asked(study):
    plan, folder = study
    exact = parambudget.load(folder).tables["fits"].query("architecture == 'exact'")
    assert exact["initial_pieces"].tolist() == [4, 4, 32, 32]
    assert exact["initial_squared_error"].tolist() == [0] * 4
    specs = {(run.architecture, run.spec.seed): run.spec for run in plan.runs}
    data = tent(Tent(train_examples=10, test_examples=10)).data.description
    starts = {key: first_state(spec, data).weights for key, spec in specs.items()}
    flat = {key: np.concatenate([*map(np.ravel, start.values())]) for key, start in starts.items()}
    noise = [flat["noisy", seed] - flat["exact", 0] for seed in (0, 1)]
    assert 0.009 < np.abs(noise).max() < 0.01001
    assert np.all(noise)
    assert abs(np.corrcoef(noise)[0, 1]) < 0.5
    assert on_unit_interval(starts["exact", 1], residual=False).slopes == [32, -32] * 16


def test_the_same_widths_from_another_start_are_another_network_with_other_batches(study):
    plan, folder = study
    runs = [run for run in plan.runs[::2] if run.spec.widths == (3, 3)]
    assert len({tuple(batch_order(run.spec, 1, 50)) for run in runs}) == len(runs) == 3
    notes = parambudget.load(folder).tables["comparisons"]["note"]
    assert not notes.str.contains("one network").any()


def test_the_figure_draws_the_bound_beside_the_shallow_runs(study):
    inputs = read_inputs(StudyFolder(study[1])).lone_dataset
    errors = fits.tent_errors(inputs.by_condition()).axes[0]
    (bar,) = (segment for bars in errors.collections for segment in bars.get_segments())
    assert bar[:, 1].tolist() == [1 / 128] * 2
    shallow = inputs.table("fits").query("architecture == 'shallow'")["squared_error"].tolist()
    (marks,) = (line for line in errors.lines if list(line.get_ydata()) == shallow)
    assert bar[0, 0] < marks.get_xdata()[-1] < bar[1, 0]
    assert "No run of 16 ended below" in fits.fits_findings(inputs)[0]
