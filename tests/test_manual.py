"""What the manual and the captions say stays in step with the code."""

import html
import re
from typing import get_args

import pytest
import yaml

import parambudget
from parambudget.claims import addition as claims
from parambudget.inside import addition as inside
from parambudget.inside.measures import tables_of
from parambudget.report.contents import OF_A_LONE_DATASET, OF_THE_STUDY
from parambudget.study.architectures import Budgeted
from parambudget.study.datasets import Mnist1d, ReasoningTask
from parambudget.study.model import Margins, Measure, Vary
from parambudget.study.reading import read_study
from parambudget.study.training import OwnTraining, OwnTuning, TrainingLists
from parambudget.study.values import Section
from tests.manual import code_blocks
from tests.samples import CHECKOUT
from tools.command_reference import command_reference
from tools.config_reference import SECTIONS, config_reference
from tools.rule_graph import rule_edges

PAGES = [
    page
    for pattern in ("*.md", "docs/*.md", "config/*.md", "results/*.md", "resources/*/*.md")
    for page in sorted(CHECKOUT.glob(pattern))
]


def descendants(model):
    return {each for child in model.__subclasses__() for each in (child, *descendants(child))}


def anchors(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)
    titles = re.findall(r"^#+ (.+)", prose, re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_the_config_reference_is_the_one_that_the_model_gives():
    assert (CHECKOUT / "docs/config.md").read_text() == config_reference(), "run `make docs`"


def test_the_command_reference_is_the_one_that_the_parser_gives():
    assert (CHECKOUT / "docs/commands.md").read_text() == command_reference(), "run `make docs`"


def test_the_config_reference_leaves_no_section_out():
    listed = {model for _, _, models in SECTIONS for model in models}
    assert descendants(Section) - listed == {
        Margins.__base__,
        Budgeted,
        ReasoningTask,
        Mnist1d,
        Vary,
        TrainingLists,
        OwnTraining,
        OwnTuning,
    }


def test_the_picture_has_the_workflows_rules_and_only_its_arrows():
    picture = html.unescape((CHECKOUT / "docs/rule_graph.svg").read_text())
    drawn, real = set(re.findall(r"<title>(\w+)->(\w+)<", picture)), rule_edges()
    assert drawn <= real, "run `make docs`"
    assert set().union(*drawn) == set().union(*real), "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@pytest.mark.parametrize("page", ["data.md", "families.md", "inside.md", "studies.md"])
def test_the_examples_are_valid_parts_of_a_study(page, tmp_path):
    examples = [yaml.safe_load(code) for kind, code in code_blocks(page) if kind == "yaml"]
    assert examples
    for example in examples:
        study = {"name": "example", "architectures": {"wide": [8]}} | example
        (tmp_path / "study.yaml").write_text(yaml.safe_dump(study))
        assert example.keys() <= read_study([tmp_path / "study.yaml"], {}).model_fields_set


def test_every_picture_and_data_file_is_linked():
    text = "".join(page.read_text() for page in PAGES)
    files = [path.name for path in CHECKOUT.glob("docs/*") if path.suffix != ".md"]
    assert [name for name in files if f"{name})" not in text] == []


def test_the_readme_lists_every_page():
    readme = (CHECKOUT / "README.md").read_text()
    listed = set(re.findall(r"\]\(docs/(\w+\.md)\)", readme))
    assert listed == {page.name for page in CHECKOUT.glob("docs/*.md")}


def test_the_architecture_names_files_that_exist():
    paths = re.findall(r"`(\w+/[\w/]+\.py)`", (CHECKOUT / "docs/architecture.md").read_text())
    roots = (CHECKOUT, CHECKOUT / "workflow/parambudget")
    assert paths
    assert [path for path in paths if not any((root / path).exists() for root in roots)] == []


def test_the_public_interface_is_the_documented_one():
    page = (CHECKOUT / "docs/notebook.md").read_text()
    named = set(re.findall(r"^\| `parambudget\.(\w+)", page, re.M))
    assert named == {*parambudget.__all__, "__version__"}


def test_the_citation_is_of_this_version():
    citation = yaml.safe_load((CHECKOUT / "CITATION.cff").read_text())
    assert citation["version"] == parambudget.__version__


def test_every_measure_has_captions_for_its_tables():
    captioned = {path.stem for path in CHECKOUT.glob("workflow/report/tables/*.rst")}
    assert set(tables_of(get_args(Measure))) <= captioned


def test_every_figure_has_a_caption():
    pieces = [*OF_THE_STUDY, *OF_A_LONE_DATASET, *claims.PIECES, *inside.PIECES]
    drawn = [piece.name for piece in pieces if piece.is_figure]
    captions = (CHECKOUT / "workflow/report/figures.rst").read_text()
    assert sorted(drawn) == re.findall(r'^ +"(\w+)": ', captions, re.M)
