import html
import math
import re
import shutil
import subprocess

import mistune
import numpy as np
import pandas as pd
import pytest

from parambudget.analysis.comparisons import PairTests, as_table
from parambudget.analysis.groups import groups_of
from parambudget.analysis.overall import DatasetResults, overall_table
from parambudget.claims.paper.stated import WIDTHS
from parambudget.composition import read_inputs
from parambudget.report.latex import latex_table, latex_text
from parambudget.report.markup import Table
from parambudget.report.methods_paragraph import SOURCES
from parambudget.report.paper_table import of_datasets
from parambudget.report.render import REFERENCES, write_manuscript
from parambudget.report.statements import stated
from parambudget.report.table_one import table_one, table_one_caption
from parambudget.tasks import REGRESSION
from tests.in_process import trained_study

LATEX = ["pdflatex", "-halt-on-error", "-no-shell-escape", "-draftmode", "paper"]
PRINTABLE = "".join(map(chr, range(33, 127)))
NAMES = [
    "[x] first",
    "*a*_b_ __c__ d_e",
    r"\input{x} \\ \end{table} %",
    "<i>x</i> &amp; `y` $z$ a|b ~~c~~",
    PRINTABLE[:47],
    PRINTABLE[47:],
    "très žluťoučký Straße λ≥β \u00b5°€£‰m³ 深い 🙂 ą ệ \u2028 \u0301",
]


@pytest.fixture
def manuscript(study, tmp_path):
    accuracies = dict.fromkeys(NAMES, (0.9, 0.92)) | {"diverged": (float("nan"), 0.9)}
    folder = study(
        accuracies,
        vary={"epochs": [2], "batch_size": [*range(1, 6)]},
        analysis={"threshold": 0.995},
    )
    write_manuscript(read_inputs(folder), tmp_path)
    return tmp_path


def test_the_signs_of_units_are_spelled_out():
    spelled = r"\ensuremath{\mu}g, \textdegree{}C, \texteuro{}, m\textsuperscript{3}, 1/2"
    assert latex_text("\N{MICRO SIGN}g, ℃, €, m³, ½") == spelled


def test_markdown_shows_every_name_as_it_was_typed(manuscript):
    render = mistune.create_markdown(escape=False, plugins=["table", "strikethrough", "math"])
    page = render((manuscript / "table1.md").read_text())
    rows = [re.findall(r"<td.*?>(.*?)</td>", row) for row in page.split("<tr>")[2:]]
    assert rows[0][0] == "<strong>epochs=2, batch_size=1</strong>"
    assert [html.unescape(row[0]) for row in rows[1:8]] == NAMES
    assert [row[3] for row in rows[1:3]] == ["<strong>91.0 ± 1.4</strong>", "91.0 ± 1.4 ?"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex")
@pytest.mark.parametrize("preamble", ["", r"\usepackage[T1]{fontenc}\usepackage{graphicx}"])
def test_the_latex_compiles_whatever_the_names_hold(manuscript, preamble):
    (manuscript / "alphabets.tex").write_text(latex_text("".join(map(chr, range(32, 0x2300)))))
    # Over datasets, the names are headers, which are wrapped.
    names = ["deep MLP [ours]", "глубокая сеть", "network * 2", *NAMES]
    headers = latex_table(Table(["Dataset", *names], [["a"] * (len(names) + 1)]), "", "name")
    (manuscript / "headers.tex").write_text(headers)
    assert r"\\*" not in headers
    (manuscript / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}{preamble}\begin{{document}}"
        r"\input{methods}\input{table1}\input{headers}\input{alphabets}\end{document}"
    )
    done = subprocess.run(LATEX, cwd=manuscript, stdin=subprocess.DEVNULL, capture_output=True)
    log = (manuscript / "paper.log").read_text(errors="replace")
    assert done.returncode == 0, log
    assert not any(warning in log for warning in ("Missing character", "Float too large"))
    assert (manuscript / "table1.tex").read_text().count("diverged (1 diverged) & ") == 5


def test_latex_spells_what_it_can_and_gives_the_code_of_the_rest():
    assert (
        latex_text("a_b 5% --- é λ 深") == r"a\_b 5\% -{}-{}- \'{e} \ensuremath{\lambda} [U+6DF1]"
    )


def test_each_mark_is_the_verdict_against_the_best_mean(study):
    noise = np.array([-0.001, 0, 0.001])
    accuracies = {
        "worse": 0.8 + noise,
        "best": 0.9 + noise,
        "a little": 0.894 + noise,
        "same": 0.8999 + noise,
        "noisy": 0.89 + 50 * noise,
        "lucky": [0.99, 0.98, math.nan],
    }
    inputs = read_inputs(study(accuracies, analysis={"margins": {"test_accuracy": "1%"}}))
    table = table_one(inputs)
    # Half a width is t(4) × 0.1 × √(2/3), and about t(2) × 5 / √3 for the noisy one.
    assert [(row[0], str(row[-2]), row[-1]) for row in table.cells.rows] == [
        ("worse", "80.00 ± 0.10 †", "−10.00 ± 0.23"),
        ("best", "90.00 ± 0.10 *", ""),
        ("a little", "89.40 ± 0.10 §", "−0.60 ± 0.23"),
        ("same", "89.99 ± 0.10 ≈", "−0.01 ± 0.23"),
        ("noisy", "89.00 ± 5.00 ?", "−1.00 ± 12.41"),
        ("lucky (1 diverged)", "98.50 ± 0.71 ?", ""),
    ]
    caption = table_one_caption(inputs, table)
    assert caption.startswith("Test accuracy on MNIST: mean ± standard deviation over 3 seeds")
    assert (
        "† marks one that is worse than it at the 5% level, § one that is worse, but by less than "
        "the margin, ≈ one that is equivalent to it within the margin and ? one that is not shown"
    ) in " ".join(caption.split())
    assert "The margin is 1 point." in caption


def test_noisy_networks_round_away_no_digit_of_the_others(study):
    noisy = {"b": [0.11, 0.55, 0.97], "c": [0.11, 0.56, 0.97]}
    table = table_one(read_inputs(study({"a": [0.9841, 0.9843, 0.9845]} | noisy)))
    assert table.cells.rows[0][-2].text == "98.43 ± 0.02"


def test_over_datasets_a_network_that_diverged_gets_no_flattering_ratio():
    def results(*errors):
        runs = pd.DataFrame({"architecture": np.repeat(["risky", "b", "c"], 2), "widths": "4"})
        runs = runs.assign(test_rmse=np.repeat(errors, 2) * np.tile([0.9, 1.1], 3), options="")
        status = np.where(runs["test_rmse"].isna(), "diverged", "ok")
        runs = runs.assign(status=status, run=runs.index.astype(str), family=runs["architecture"])
        tests = PairTests.among(groups_of(runs, REGRESSION.test), REGRESSION.test, 0.01)
        return DatasetResults(REGRESSION.test, runs, as_table(tests.comparisons()))

    datasets = {"one": results(0.002, 0.2, 1800), "two": results(math.nan, 1, 4)}
    table = of_datasets(datasets, overall_table([*datasets.values()], 0.05), {}, has_metrics=False)
    one, two, ratios = ([cell.text for cell in row[3:]] for row in table.cells.rows if row[0])
    assert one == ["0.00200", "0.2000", "1,800"]
    assert (two[0], ratios) == ("div.", ["–", "1.000", f"{math.sqrt(9000 * 4):.3g}"])


def test_without_a_test_nothing_is_bold_or_marked(study):
    inputs = read_inputs(study({"a": [0.9], "b": [0.8]}))
    table = table_one(inputs)
    assert [(row[-1].text, row[-1].mark) for row in table.cells.rows] == [
        ("90.00", ""),
        ("80.00", ""),
    ]
    assert "bold" not in table_one_caption(inputs, table)


def test_every_source_has_an_entry_of_its_author_and_year():
    pattern = r"\{parambudget:(\S+),\n  author = \{(\w{2}).*?year = \{(\d+)\}"
    entries = {key: rest for key, *rest in re.findall(pattern, REFERENCES.read_text(), re.S)}
    assert entries == {key: [words[:2], words[-4:]] for key, words in SOURCES.items()}


def test_the_methods_name_only_what_the_study_did(study, tmp_path):
    write_manuscript(read_inputs(study({"a": [0.9], "b": [0.8]})), tmp_path)
    assert (tmp_path / "methods.md").read_text().partition(" We used")[0] == (
        "We compared 2 MLPs, a (1 hidden layer) and b (1 hidden layer), of 3,190 to 3,985 "
        "parameters on MNIST (LeCun et al., 1998), with 60,000 training and 10,000 test examples. "
        "Each network ran with 1 seed. Training minimised cross-entropy with Adam (Kingma and Ba, "
        "2015) at learning rate 0.001 and batch size 64 for 2 epochs. The activation was ReLU."
    )


def test_the_methods_say_which_network_had_what(study, tmp_path):
    architectures = {
        "a": {"widths": [4], "tuning": {"learning_rate": [0.1, 0.2]}},
        "b": {"widths": [4, 4], "tuning": {"dropout": [0, 0.1]}},
    }
    training = {"epochs": 2, "residual": True, "weight_decay": 0.5}
    accuracies = dict.fromkeys(architectures, (0.9, 0.91))
    folder = study(accuracies, architectures=architectures, training=training)
    write_manuscript(read_inputs(folder), tmp_path)
    text = (tmp_path / "methods.md").read_text()
    assert "a (1 hidden layer) and b (2 hidden layers, residual connections)" in text
    assert (
        "All runs had weight decay of 0.5. We tuned learning rate for a and dropout for b," in text
    )


def test_the_methods_of_a_large_study_name_less_and_stay_short(study, tmp_path):
    folder = study({f"network number {n}": [0.9, 0.91] for n in range(25)})
    write_manuscript(read_inputs(folder), tmp_path)
    text = (tmp_path / "methods.md").read_text()
    assert (len(text.split()) < 200, "25 MLPs (1 hidden layer)" in text) == (True, True)


@pytest.mark.skipif(not shutil.which("bibtex"), reason="no LaTeX")
def test_two_studies_stand_in_one_article_of_two_columns(study, tmp_path):
    for n, table in enumerate(np.random.default_rng(0).normal(size=(2, 200, 3))):
        np.savetxt(f"{n}.csv", table, delimiter=",", header="length,width,price", comments="")
    everything = {
        "datasets": {f"table_{n}": {"path": f"{n}.csv", "target": "price"} for n in range(2)},
        "splits": 2,
        "seeds": 1,
        "architectures": {
            "wide": {"depth": 1, "budget": 100, "training": {"optimizer": "sgd", "momentum": 0.9}},
            "deep": {"depth": 3, "budget": 100, "training": {"layer_norm": True, "residual": True}},
            "normal": {"depth": 2, "budget": 100, "training": {"optimizer": "adamw"}},
        },
        "training": {"epochs": 2, "patience": 1, "schedule": "cosine", "warmup": 0.1}
        | {"init": "he_uniform", "subset": 100},
        "vary": {"activation": ["relu", "tanh"]},
        "tuning": {"learning_rate": [0.01, 0.02], "dropout": [0, 0.1], "batch_size": [32, 64]}
        | {"trials": 2, "seeds": 1},
    }
    folders = {
        "one": study({name: [0.9, 0.91] for name in WIDTHS}, architectures=WIDTHS, name="é_1 x"),
        "two": trained_study(**everything).folder,
    }
    for name, folder in folders.items():
        write_manuscript(inputs := read_inputs(folder), tmp_path / name)
        text, on_data = (
            (tmp_path / name / "methods.md").read_text(),
            stated("methods_data.txt", inputs),
        )
        assert len(text.split()) - len(on_data.split()) < 200
    assert "a random subset of 100 examples" in text
    assert "table*" not in (tmp_path / "one/table1.tex").read_text()
    (tmp_path / "paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs}\begin{document}"
        r"\input{one/methods}\input{one/table1}\input{two/methods}\input{two/table1}"
        r"\bibliographystyle{plain}\bibliography{one/references}\end{document}"
    )
    for command in (LATEX, ["bibtex", "paper"], LATEX, LATEX):
        subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    log = (tmp_path / "paper.log").read_text(errors="replace")
    assert not re.search(r"undefined|multiply defined|Overfull \\hbox .*\n *\[\]", log), log
    labels = re.findall(r"newlabel\{(.+?)\}\{\{(\d)", (tmp_path / "paper.aux").read_text())
    assert labels == [
        ("tab:architectures::e9:_1:20:x", "1"),
        ("tab:architectures", "1"),
        ("tab:architectures:trained", "2"),
    ]
