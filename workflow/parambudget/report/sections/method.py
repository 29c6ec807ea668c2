"""The report's account of how its numbers were made."""

from parambudget.report.inputs import StudyInputs
from parambudget.report.markup import definitions, paragraphs
from parambudget.report.pieces import Piece
from parambudget.report.statements import stated
from parambudget.report.wording import distinct, listed


def method_paragraphs(inputs: StudyInputs) -> list[str]:
    """The method in full. A paper gets the short one of methods_paragraph.py."""
    set_up = (stated(f"method/{name}.txt", inputs) for name in ("data", "networks", "training"))
    added = (paragraph for addition in inputs.additions for paragraph in addition.method)
    return [" ".join(set_up), stated("method/statistics.txt", inputs), *added]


def provenance_facts(inputs: StudyInputs) -> list[tuple[str, str]]:
    origin, runs, trials = inputs.provenance, inputs.table("runs"), inputs.table("tuning")
    finished = runs["finished_at"]
    # Several datasets may each have a file of the same name.
    checksums = distinct(
        each for dataset in inputs.datasets for each in dataset.provenance.data_checksums.items()
    )
    return [
        (
            "Runs",
            f"{runs['run'].nunique():,}, finished from {finished.min()} to {finished.max()}",
        ),
        *([("Trials", f"{trials['run'].nunique():,}")] if len(trials) else []),
        ("Trained on", listed(origin.devices)),
        ("Engine", listed([*origin.engines, *origin.estimator_engines])),
        ("Training code", origin.training_code),
        *((f"Code of {module}", checksum[:12]) for module, checksum in origin.model_code.items()),
        ("Trained at commit", listed(origin.training_commits) or "not a git checkout"),
        ("Aggregated at commit", origin.commit or "not a git checkout"),
        ("Software", ", ".join(f"{name} {version}" for name, version in origin.versions.items())),
        *((name, f"SHA-256 {checksum}") for name, checksum in checksums),
    ]


PIECES: list[Piece[StudyInputs]] = [
    Piece("method", lambda inputs: paragraphs(method_paragraphs(inputs))),
    Piece("provenance", lambda inputs: definitions(provenance_facts(inputs))),
]
