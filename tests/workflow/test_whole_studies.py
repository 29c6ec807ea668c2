import json
import re
import subprocess
import sys

import nbformat
import pytest

from tests.in_process import page_of
from tests.samples import CHECKOUT, write_mnist_part
from tests.workflow.fork_server import UNFORKED
from tests.workflow.project import ONE_RUN

COLUMNS = {
    "runs": "architecture seed parameters status test_accuracy train_accuracy "
    "running_train_accuracy test_loss run finished_at",
    "epochs": "architecture seed epoch running_train_accuracy test_accuracy test_loss",
    "summary": "architecture parameters seeds test_accuracy_mean test_accuracy_sd",
    "claims": "claim stated measured verdict",
    "comparisons": "metric a b difference low high p_adjusted verdict",
}


def test_the_smoke_study_goes_through_every_stage(fresh):
    outcome = fresh.run(study="config/studies/smoke.yaml")
    folder = fresh.root / "results/smoke"

    for name, columns in COLUMNS.items():
        assert set(columns.split()) <= set(fresh.table(name, "smoke"))
    assert fresh.table("runs", "smoke")["test_accuracy"].between(0.93, 0.97).all()
    claims = fresh.table("claims", "smoke")
    assert claims["verdict"].tolist() == ["not tested"] * 10 + ["verified"] * 10
    logs = [path.read_text() for path in folder.glob("logs/**/*.log")]
    assert len(list(filter(None, logs))) == sum(outcome.jobs.values())

    page = (folder / "report.html").read_text()
    mean = 100 * fresh.table("summary", "smoke")["test_accuracy_mean"][0]
    assert f"{mean:.2f} ± " in page
    for text in (outcome.output, (folder / "manuscript/table1.md").read_text()):
        assert float(re.search(r"([\d.]+) ± ", text)[1]) == pytest.approx(mean, abs=0.051)
    assert "4 of 4 runs trained (100%)" in outcome.output
    assert f"Report: {folder / 'report.html'}" in outcome.output
    assert all(f"<code>{claim}</code>" in page for claim in claims["claim"])
    links = [link for link in re.findall(r'(?:src|href)="(.*?)"', page) if link[:5] != "data:"]
    assert links == [f"#{section}" for section in re.findall(r' id="(.*?)"', page)]
    assert len(links) == page.count("<h2 ") + page.count('<details class="detail">')
    first_screen = page.partition("</header>")[0]
    assert "does the architecture matter for test accuracy on MNIST?" in first_screen
    assert first_screen.count("<img") == 1
    assert page.partition('<details class="detail">')[0].count("<img") == 1
    assert "<math" in page
    assert not any(text in page for text in ("<script", "$", "report.findings", "\\sigma"))
    figures = [len(list(folder.glob(f"figures/*.{kind}"))) for kind in ("pdf", "png")]
    assert [page.count("<img"), *figures] == [10, 10, 10]
    boxes = (
        re.search(rb"/MediaBox \[ 0 0 (\S+)", p.read_bytes()) for p in folder.glob("figures/*.pdf")
    )
    assert {float(box[1]) / 72 for box in boxes} == {3.25}

    cells = nbformat.read(folder / "report.ipynb", as_version=4).cells
    kinds = {output.output_type for cell in cells for output in cell.get("outputs", [])}
    assert kinds == {"execute_result"}


def test_one_run_with_an_odd_name_no_home_no_kernel_and_spaces_everywhere(fresh, tmp_path):
    fresh.check_out()
    (tmp_path / "my env").symlink_to(sys.prefix)
    (tmp_path / "kernels/python3").mkdir(parents=True)
    (tmp_path / "kernels/python3/kernel.json").write_text(json.dumps({"argv": ["false"]}))
    work = tmp_path / "work {dir}"
    write_mnist_part(work / "my data", 300, 50)
    name = '=très <i>"large"</i> {x} $(exit 1) it\'s'
    fresh.write_study(name="étude 1", architectures={name: [8]}, seeds=1, training={"epochs": 1})
    # Nothing can be made below /dev/null, even by root.
    env = UNFORKED | {"HOME": "/dev/null", "XDG_CACHE_HOME": "", "JUPYTER_PATH": str(tmp_path)}
    python = tmp_path / "my env/bin/python"

    fresh.run("--directory", work, "--snakefile", fresh.root / "Snakefile", python=python, env=env)

    assert fresh.table("summary", work / "results/étude 1")["architecture"].tolist() == [name]
    page = (work / "results/étude 1/report.html").read_text()
    assert "=très &lt;i&gt;&#34;large&#34;&lt;/i&gt; {x} $(exit 1) it&#39;s" in page
    assert "compares nothing" in page
    assert not any(
        text in page
        for text in ("Verdicts", "tent map", "ultra_wide", "Inside", "Against parameters", "GPU")
    )
    assert not (fresh.root / "results").exists()


def test_a_study_whose_only_run_diverges_still_reports(project):
    project.write_study(**ONE_RUN, training={"learning_rate": 1e30})
    project.run_in_process()
    assert project.table("runs")["status"].tolist() == ["diverged"]
    page = page_of(project.root, "trial")
    assert "1 of 1 run diverged" in page
    assert "The first steps" not in page


def test_a_failed_exact_claim_fails_the_workflow_every_time_and_is_reported(project):
    project.write_study(claims="tutorial", tutorial={"depths": 2})
    stated = "workflow/parambudget/claims/tutorial/stated.py"
    project.edit(stated, "EXAMPLE_PARAMETERS = 58", "EXAMPLE_PARAMETERS = 59")
    for _ in range(2):
        outcome = project.attempt("tables")
        assert outcome.status == 1
        assert "exact claims failed: equal_counts" in outcome.output
    # The report does not wait for the job that fails.
    assert project.jobs_due("results/trial/report.html") == {"render_report": 1}
    assert "1 failed (equal counts)" in page_of(project.root, "trial")


def test_a_bad_study_starts_no_job_and_shows_no_traceback(fresh):
    (fresh.root / "study.yaml").write_text("name: a\nname: b\narchitectures: {a: [0]}\nseed: 2\n")
    outcome = fresh.attempt()
    assert outcome.status == 1
    assert "the study has 3 mistakes" in outcome.output
    assert "Traceback" not in outcome.output
    assert not (fresh.root / "results").exists()


def test_the_default_is_the_papers_study(fresh):
    assert fresh.attempt("--dry-run", study=None).runs == 15
    assert not (fresh.root / "results").exists()


def test_reading_the_snakefile_stays_light():
    """Outside Snakemake, whose SLURM plugin imports pandas by itself."""
    rules = "".join(path.read_text() for path in CHECKOUT.glob("workflow/rules/*.smk"))
    imports = re.findall(r"^(?:import|from) .+", rules, re.M)
    script = "\n".join([*imports, "print(*sys.modules)"])
    output = subprocess.check_output([sys.executable, "-c", script], cwd=CHECKOUT / "workflow")
    imported = set(output.decode().split())
    assert "parambudget.planning.plan" in imported
    assert imported.isdisjoint({"torch", "pandas", "matplotlib", "scipy", "numba"})


def test_the_answer_of_a_study_without_add_ons_waits_for_no_plotting_library(project):
    script = project.code / "workflow/scripts/conclude.py"
    command = [sys.executable, "-X", "importtime", script, "results/trial/work/plan.json"]
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True, check=True)
    imported = set(done.stderr.split())
    assert "pandas" in imported
    assert "matplotlib" not in imported


def test_a_dry_run_of_the_largest_study_names_a_dozen_jobs(fresh):
    outcome = fresh.attempt("--dry-run", "--config", "seeds=10000", study=None)
    assert (outcome.runs, outcome.jobs["train"]) == (50_000, 12)
    assert len(outcome.output) < 6000
