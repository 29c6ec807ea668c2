"""What `parambudget plan` shows."""

import re
from pathlib import Path

import pytest
import yaml

import parambudget
from parambudget.cli import timing
from parambudget.cli.forecast import forecast
from parambudget.system.errors import InputError
from tests.data.own.tables import planks
from tests.in_process import trained_study, without_child_processes
from tests.samples import UNTUNED_ONCE
from tests.training.engines import only_kernel

STUDY = {
    "name": "planks",
    "architectures": {"wide": {"depth": 1, "budget": 300}, "deep": {"depth": 3, "budget": 300}},
    "seeds": 3,
    "device": "cpu",
} | UNTUNED_ONCE
PLANKS = {"dataset": {"path": "0.csv", "target": "kind"}}


@pytest.fixture
def shown(tmp_path, monkeypatch):
    """With a clock by which every network takes 10 ms to train on an example."""

    def shown(is_full=False, **study):
        Path("study.yaml").write_text(yaml.safe_dump(STUDY | study, sort_keys=False))
        with without_child_processes():
            return "\n\n".join(forecast([Path("study.yaml")], 1, is_full))

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(timing.Timer, "_rates", lambda *_: (0.01, 0))
    monkeypatch.setattr(timing.Timer, "start_of", lambda *_: 0)
    planks(150).to_csv("0.csv", index=False)
    with only_kernel("matrices"):
        yield shown


def test_many_datasets_get_one_screen_that_shows_where_the_time_goes(shown):
    for number in range(1, 5):
        planks(100 * number, number).to_csv(f"{number}.csv", index=False)
    datasets = {f"d{n}": {"path": f"{n}.csv", "target": "kind"} for n in range(1, 5)}
    architectures = {
        f"network_{n}_wide": {"depth": 1, "training": {"epochs": 10 * n}} for n in range(1, 9)
    }
    for number, each in enumerate(architectures.values()):
        each["first_width"], each["depth"] = 3 + number, 2
    study = {"datasets": datasets, "architectures": architectures, "vary": {"budget": [300, 900]}}
    text = shown(**study)
    assert "no winner over the datasets: 8 architectures take 11 datasets" in text
    assert len(text.splitlines()) <= 40 < len(shown(is_full=True, **study).splitlines())
    assert max(map(len, text.splitlines())) <= 100
    assert re.search(
        r"^Minutes +network_8_wide +network_7_wide .* others +All\n-.*\nd4 ", text, re.M
    )
    # 2 budgets × 3 seeds × 80 epochs × 320 examples × 10 ms.
    assert re.search(r"^d4 +25\.6 ", text, re.M)
    assert text.endswith("about 5 hours on 1 core of this machine.")


def test_the_time_allows_for_early_stopping_as_the_real_runs_have_it(shown, monkeypatch):
    monkeypatch.setattr(timing, "_MOST_PILOT_SECONDS", 3600)
    settings = PLANKS | {"training": {"epochs": 1000, "patience": 3, "learning_rate": 0.03}}
    text = shown(**settings)
    plan = trained_study(**STUDY | settings)
    epochs = parambudget.load(plan.folder.path).tables["runs"]["epochs"].sum()
    seconds = float(re.search(r"^All .* (\S+)$", text, re.M)[1])
    assert seconds == pytest.approx(epochs * 96 * 0.01, rel=0.01)
    assert text.endswith("or 96 minutes if no run stops early.")


def test_runs_in_lanes_cost_what_their_engine_does_and_wait_for_the_slowest(shown, monkeypatch):
    monkeypatch.setattr(timing, "_pilots", lambda runs, *_: {runs[0][0]: 7, runs[1][0]: 27})
    settings = PLANKS | {"architectures": {"a": [9]}, "training": {"epochs": 99, "patience": 3}}
    with only_kernel("lanes"):
        few, many = (shown(**settings, seeds=seeds) for seeds in (10, 160))
    # An engine takes 0.96 s for an epoch, and the pilots have trained for 10 and for 30.
    assert f"about {round(0.96 * (20 + 10 * 9 / 10))} seconds" in few
    assert (
        f"about {round(0.96 * (20 + 10 * 15 / 160) + 160 * timing._SECONDS_AROUND_A_RUN)} " in many
    )


def test_without_the_time_for_a_pilot_it_gives_a_range(shown, monkeypatch):
    monkeypatch.setattr(timing, "_MOST_PILOT_SECONDS", 0)
    text = shown(**PLANKS, training={"epochs": 1000, "patience": 9})
    assert "about 58 seconds to 96 minutes on 1 core" in text


@pytest.mark.parametrize("more", [{"training": {"patience": 2}}, {"tuning": {"epochs": [1, 2]}}])
def test_a_validation_part_that_leaves_nothing_to_train_on_is_refused(shown, more):
    training = {"validation_share": 0.999} | more.get("training", {})
    with pytest.raises(InputError, match=r"no example left to train on\. Lower `validation_share`"):
        shown(**PLANKS | more | {"training": training})


def test_it_says_why_a_users_model_is_trained_one_run_at_a_time(shown):
    Path("mine.py").write_text(
        "from torch import nn\n"
        "def build(width, inputs, outputs, norm):\n"
        "    layers = nn.Linear(inputs, width), getattr(nn, norm)(width), nn.Tanh()\n"
        "    return nn.Sequential(*layers, nn.Linear(width, outputs))\n"
    )
    architectures = {
        name: {"family": "mine:build", "budget": 300, "arguments": {"norm": norm}}
        for name, norm in {"by_batch": "BatchNorm1d", "by_layer": "LayerNorm"}.items()
    }
    text = shown(**PLANKS, architectures=architectures)
    assert re.findall(r"one run at a time: (.+), since it changes its buffers", text) == [
        "by_batch"
    ]
