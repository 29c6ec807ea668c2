import numpy as np
import pytest
import torch

import parambudget
from parambudget.data import idx
from parambudget.system.errors import InputError
from tests.samples import mnist_array


def test_a_loaded_network_scores_what_its_table_says(finished):
    results = parambudget.load(str(finished.folder))
    row = results.tables["runs"].iloc[3]
    train, test = (mnist_array(name) / 255 for name in (idx.TRAIN_IMAGES, idx.TEST_IMAGES))
    inputs = (test[:500].reshape(500, -1) - train[:3000].mean()) / train[:3000].std()
    predicted = results.model(row["run"])(torch.tensor(inputs).float()).argmax(1).numpy()
    labels = mnist_array(idx.TEST_LABELS)[:500]
    assert (predicted == labels).mean() == row["test_accuracy"]
    with np.load(finished.run_folder(3) / "predictions.npz") as stored:
        assert np.array_equal([stored["predicted"], stored["label"]], [predicted, labels])


def test_loading_names_what_is_wrong(project):
    with pytest.raises(InputError, match=r"runs\.csv is missing"):
        parambudget.load(project.root / "results/other")
    results = parambudget.load(project.folder)
    with pytest.raises(InputError, match="has no run 'wide'"):
        results.model("wide")
    (project.run_folder(0) / "weights.safetensors").write_bytes(b"")
    with pytest.raises(InputError, match=r"weights\.safetensors is damaged"):
        results.model(project.run_folder(0).name)


def test_pruning_shows_first_and_removes_only_what_no_study_uses(project):
    wide_0, wide_1, deep_0, deep_1 = everything = project.table("runs")["run"].tolist()
    assert "Every stored run is in use" in project.command("prune", "--yes").output
    project.write_study(seeds=1)
    project.run_in_process()
    # A study that has only been planned uses its runs too.
    project.write_study(name="planned", architectures={"wide": [16]})
    project.run("plan")

    listing = project.command("runs").output.splitlines()
    users = {line.split()[0]: line.split("  ")[-1].strip() for line in listing[2:-1]}
    assert [users[run] for run in (wide_0, wide_1, deep_0)] == [
        "planned, trial",
        "planned",
        "trial",
    ]
    shown = project.command("prune").output
    assert [run for run in everything if run in shown] == [deep_1]
    assert project.stored() == set(everything)
    assert project.command("prune", "--yes").status == 0
    assert project.stored() == {wide_0, wide_1, deep_0}


def test_pruning_removes_nothing_if_it_cannot_read_a_study(project):
    (project.folder / "work/plan.json").unlink()
    (project.folder / "provenance.json").write_text("{")
    refused = project.command("prune", "--yes")
    assert (refused.status, len(project.stored())) == (1, 4)
    assert "provenance.json is damaged" in refused.output
