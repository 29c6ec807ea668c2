"""That Snakemake follows an edit. tests/planning/test_reruns.py has what each edit trains."""

import json
import shutil

from parambudget.data import idx
from tests.samples import mnist_array


def test_a_study_in_other_words_does_nothing(project):
    (project.root / "study.yaml").write_text(
        "# Reworded.\ntraining: {learning_rate: 1e-3, batch_size: 64, epochs: 3}\nseeds: [0, 1]\n"
        "architectures: {wide: [16], deep: [12, 12]}\ndataset: {path: my data}\nname: trial\n"
        "analysis: {primary: test_accuracy}\n"
    )
    assert "Nothing to be done" in project.attempt().output
    assert "Nothing to be done" in project.attempt(study="results/trial/config.yaml").output


def test_more_seeds_train_only_the_new_runs_even_without_prepared_data(project):
    shutil.rmtree(project.root / "results/_data")
    outcome = project.run_as_foretold("tables", "--config", "seeds=3")
    assert (outcome.trained, outcome.jobs["train"]) == ({("wide", 2), ("deep", 2)}, 1)
    assert project.table("summary")["seeds"].tolist() == [3, 3]


def test_fewer_seeds_and_back_are_followed_without_snakemakes_records(project, finished):
    for seeds in (1, 2):
        shutil.rmtree(project.root / ".snakemake")
        project.write_study(seeds=seeds)
        assert "train" not in project.run("tables").jobs
        assert project.table("summary")["seeds"].tolist() == [seeds, seeds]
    assert project.figures() == finished.figures()


def test_a_new_name_reaches_the_report_and_one_other_pixel_every_run(project):
    project.write_study(architectures={"tower": [12, 12], "wide": [16]})
    jobs = project.jobs_due("results/trial/report.html")
    assert set(jobs) == {"plan", "aggregate", "conclude", "render_report"}

    project.write_study()
    with (project.root / "my data" / idx.TRAIN_IMAGES).open("r+b") as file:
        file.seek(2_000_000)
        file.write(b"\x07")
    due = project.attempt("--dry-run")
    assert (due.jobs["prepare_data"], due.jobs["fit_baselines"], due.runs) == (1, 1, 4)


def test_the_tables_bring_the_account_of_the_data_and_end_with_the_cautions(project):
    (project.folder / "data.json").write_text("{}")
    project.write_study(tuning={"learning_rate": [0.1, 1]})
    outcome = project.run("tables", "--config", "tuning=null")
    assert "train" not in outcome.jobs
    ones = (mnist_array(idx.TRAIN_LABELS)[:3000] == 1).sum()
    assert json.loads((project.folder / "data.json").read_text())["classes"][1]["train"] == ones
    assert project.table("baselines").set_index("baseline")["test_accuracy"]["linear"] > 0.8
    assert "\nCautions:\n! deep has 23.8% fewer parameters than wide" in outcome.output


def test_deleting_all_output_spares_the_study_that_is_being_run(project):
    project.run("--delete-all-output", study="results/trial/config.yaml")
    assert (project.folder / "config.yaml").exists()
    assert not (project.folder / "report.html").exists()
