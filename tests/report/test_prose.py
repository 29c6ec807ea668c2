"""Templates, and how an add-on takes part in a report."""

from dataclasses import replace

import jinja2
import pytest
from markupsafe import Markup

from parambudget.composition import read_inputs
from parambudget.records.cautions import Caution
from parambudget.report.addition import Addition
from parambudget.report.cautions import all_cautions
from parambudget.report.closing import closing_text
from parambudget.report.contents import Report
from parambudget.report.notebook import notebook_for
from parambudget.report.prose import Templates
from parambudget.report.render import write_manuscript

NAME = "{{ x }}  <b> $ {% y"


@pytest.fixture
def templates(tmp_path):
    def templates(name, source):
        (tmp_path / name).write_text(source)
        return Templates(tmp_path)

    return templates


def test_a_template_loses_its_own_line_breaks_and_a_name_keeps_its_spaces(templates):
    source = """
        {% macro won(name) %}
            {{ name }} has
            won
        {% endmacro %}
        {{ names | each(won) | listed }}.

        {% if names %}
            That is {{ names | length | counted("network") }}.
        {% endif %}
    """
    assert templates("own.txt", source).paragraphs("own.txt", names=[NAME, "b"]) == [
        f"{NAME} has won and b has won.",
        "That is 2 networks.",
    ]


def test_a_fact_that_is_missing_is_an_error_and_no_gap(templates):
    with pytest.raises(jinja2.UndefinedError, match="runs"):
        templates("own.txt", "{% if runs %}Some{% endif %}").text("own.txt")


def test_a_name_cannot_format_a_section(templates):
    section = templates("own.md", "## Of {{ name }}").markdown("own.md", name="*<b>* $x$")
    assert section == r"## Of \*\<b\>\* \$x\$"


def test_a_name_that_looks_like_markup_comes_through_every_output(study, tmp_path):
    inputs = read_inputs(study({NAME: [0.95, 0.951, 0.952], "b": [0.9, 0.901, 0.902]}))
    write_manuscript(inputs, tmp_path)
    report = Report(inputs)
    assert f"{NAME} beats b" in closing_text(inputs)
    assert any(caution.text.startswith(f"{NAME} has ") for caution in all_cautions(inputs))
    for piece in (report.findings, report.table_one, report.further_findings, report.method):
        assert "{{ x }}  &lt;b&gt; $ {% y" in piece()._repr_html_()
    assert r"{{ x }}  \<b\> \$ {% y" in (tmp_path / "methods.md").read_text()
    in_latex = r"\{\{ x \}\}  \textless{}b\textgreater{} \$ \{\% y"
    assert in_latex in (tmp_path / "methods.tex").read_text()


def test_an_add_on_reaches_each_part_of_the_report(study):
    addition = Addition(
        evidence=Markup("## Own evidence\n\nreport.own()"),
        details=Markup("## Own details"),
        after_method=Markup("### Own readings"),
        pieces={"own": lambda: Markup("<p>A table</p>")},
        answer=["An answer."],
        findings=["A finding."],
        method=["A method."],
        cautions=[Caution("own", "a", "A caution.")],
        metrics=["gap"],
    )
    inputs = replace(read_inputs(study({"a": [0.9], "b": [0.8]})), additions=[addition])
    cells = [cell.source.partition("\n")[0] for cell in notebook_for(inputs).cells]
    order = ["## Comparisons", "## Own evidence", "report.own()", "report.overfitting_gap()"]
    order += ["## Own details", "report.method()", "### Own readings", "## Provenance"]
    assert [cell for cell in cells if cell in order] == order
    report = Report(inputs)
    assert repr(report.own()) == "A table"
    assert "A finding." in repr(report.further_findings())
    assert repr(report.method()).endswith("A method.")
    assert all(words in closing_text(inputs) for words in ("An answer.", "! A caution."))
