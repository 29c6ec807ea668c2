"""A study whose conditions differ in their data, through to its report."""

import json

from tests.in_process import page_of

STUDY = {
    "dataset": {"name": "tent", "train_examples": 200, "test_examples": 50},
    "architectures": {"one": {"tent": "shallow"}, "built": {"tent": "constructed", "noise": 0}},
    "training": {"epochs": 1, "learning_rate": 1e-6},
}


def described(project):
    return list(json.loads((project.folder / "data.json").read_text())["varied"])


def test_one_job_trains_on_each_difficulty_and_another_adds_only_its_runs(fresh):
    fresh.install_gpus(1)
    fresh.write_study(**STUDY, vary={"difficulty": [2, 5]}, inside=["fits", "regions", "norms"])
    assert fresh.run("tables").jobs["train_on_gpu"] == 1

    runs = fresh.table("runs")
    assert runs["parameters"].tolist() == [22] * 4 + [58] * 4
    # On the data of another difficulty, the construction would be far off.
    assert (runs["test_rmse"] < 0.01).equals(runs["architecture"] == "built")
    assert fresh.table("fits")["target_pieces"].tolist() == [4] * 4 + [32] * 4
    page = page_of(fresh.root, "trial")
    for words in ("No run of 8 ended below", "Between conditions", "Against the gap", "<math"):
        assert words in page
    assert "The network built starts from" in page
    assert "The network one starts" not in page
    assert not any(text in page for text in ("Inside the networks", "standardised", "$"))
    assert "difficulty=5" in page.partition("Table 1.")[2].partition("</table>")[0]
    assert described(fresh) == ["difficulty=2", "difficulty=5"]

    fresh.write_study(**STUDY, vary={"difficulty": [2, 3]}, seeds=1, device="cpu")
    assert "fit_baselines" not in fresh.jobs_due()  # They are too quick for a job of their own.
    outcome = fresh.run_in_process()
    assert set(fresh.table("baselines")["difficulty"]) == {2, 3}
    assert outcome.trained == {(f"{name} (difficulty=3)", 0) for name in ("one", "built")}
    assert not list(fresh.folder.glob("tables/[fk]*"))
