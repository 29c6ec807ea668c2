import html
import re
import shutil
import subprocess

import mistune
import pytest

from parambudget.report.inputs import ReportInputs
from parambudget.report.latex import latex_text
from parambudget.report.render import write_manuscript

PRINTABLE = "".join(map(chr, range(33, 127)))
NAMES = [
    "[x] first",
    "*a*_b_ __c__ d_e",
    r"\input{x} \\ \end{table} %",
    "<i>x</i> &amp; `y` $z$ a|b ~~c~~",
    PRINTABLE[:47],
    PRINTABLE[47:],
    "très žluťoučký Straße λ≥β 深い 🙂 ą ệ \u2028 \u0301",
]


@pytest.fixture
def manuscript(study, tmp_path):
    accuracies = dict.fromkeys(NAMES, (0.9, 0.92)) | {"diverged": (float("nan"), 0.9)}
    folder = study(
        accuracies,
        vary={"epochs": [2], "batch_size": [*range(1, 9)]},
        analysis={"threshold": 0.995},
    )
    write_manuscript(ReportInputs.read(folder), tmp_path)
    return tmp_path


def test_markdown_shows_every_name_as_it_was_typed(manuscript):
    render = mistune.create_markdown(escape=False, plugins=["table", "strikethrough", "math"])
    page = render((manuscript / "table1.md").read_text())
    rows = [re.findall(r"<td.*?>(.*?)</td>", row) for row in page.split("<tr>")[2:]]
    assert rows[0][0] == "<strong>epochs=2, batch_size=1</strong>"
    assert [html.unescape(row[0]) for row in rows[1:8]] == NAMES
    assert rows[1][4] == "91.00 ± 1.41"
    methods = html.unescape(render((manuscript / "methods.md").read_text()))
    assert all(name in methods for name in NAMES)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex")
@pytest.mark.parametrize("preamble", ["", r"\usepackage[T1]{fontenc}\usepackage{graphicx}"])
def test_the_latex_compiles_whatever_the_names_hold(manuscript, preamble):
    (manuscript / "alphabets.tex").write_text(latex_text("".join(map(chr, range(32, 0x2300)))))
    (manuscript / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}{preamble}\begin{{document}}"
        r"\input{methods}\input{table1}\input{alphabets}\end{document}"
    )
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "-draftmode", "paper"]
    done = subprocess.run(command, cwd=manuscript, stdin=subprocess.DEVNULL, capture_output=True)
    log = (manuscript / "paper.log").read_text(errors="replace")
    assert done.returncode == 0, log
    assert not any(warning in log for warning in ("Missing character", "Float too large"))
    assert (manuscript / "table1.tex").read_text().count("diverged & ") == 8


def test_latex_spells_what_it_can_and_gives_the_code_of_the_rest():
    assert (
        latex_text("a_b 5% --- é λ 深") == r"a\_b 5\% -{}-{}- \'{e} \ensuremath{\lambda} [U+6DF1]"
    )
