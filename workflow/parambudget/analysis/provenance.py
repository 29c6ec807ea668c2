"""provenance.json: the code, machines, data and runs that a study's tables come from."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from pydantic import TypeAdapter

from parambudget.planning.dataset_plan import DatasetPlan
from parambudget.planning.plan import StudyPlan
from parambudget.records.datasets import Description
from parambudget.store.runs import FORMAT_VERSION, Environment, RunRecord
from parambudget.study.conditions import conditions
from parambudget.system.files import write_json
from parambudget.system.machine import commit, software_versions


@dataclass(frozen=True)
class DatasetProvenance:
    data: Description  # of the first split and condition
    data_checksums: dict[str, str]
    validation_examples: int | None  # of the first split; the fewest, if that is varied
    varied_data: dict[str, Description]  # each kind under its settings, if conditions differ in it


@dataclass(frozen=True)
class Provenance:
    format_version: int
    study: str
    aggregated_at: str
    commit: str | None
    versions: dict[str, str]
    training_code: str
    # These four speak of the networks, and not of the estimators or baselines.
    training_commits: list[str]
    devices: list[str]
    torch_versions: list[str]
    engines: list[str]
    model_code: dict[str, str]  # of each module of a user's models
    runs: list[str]
    baselines: list[str]
    baseline_engines: list[str]
    estimator_engines: list[str]
    datasets: dict[str, DatasetProvenance]  # by name, which is empty for a lone `dataset`

    @classmethod
    def read(cls, path: Path) -> Self:
        document = json.loads(path.read_bytes())
        return TypeAdapter(cls).validate_python(
            {"datasets": {"": document}, "estimator_engines": []} | document
        )


@dataclass(frozen=True)
class Origin:
    """What the provenance takes from a run's record. Most runs share theirs with many others."""

    identity: str  # of the data
    split: int
    data: Description
    validation_examples: int | None
    environments: tuple[Environment, ...]
    is_estimator: bool

    @classmethod
    def of(cls, record: RunRecord) -> Self:
        is_trial, spec = record.purpose == "trial", record.spec
        validated = record.data.test_examples if is_trial else record.validation_examples
        return cls(
            spec.data, spec.split, record.data, validated, record.environments, spec.is_estimator
        )


def write_provenance(plan: StudyPlan, runs: Sequence[str], origins: Mapping[str, Origin]) -> None:
    """`runs` are those of the architectures. `origins` has those of the baselines too."""
    fitted_with = {each.engine for run in plan.baselines for each in origins[run].environments}
    trained = [origins[run] for run in runs]
    environments = {e for own in trained if not own.is_estimator for e in own.environments}
    estimated_with = {e.engine for own in trained if own.is_estimator for e in own.environments}
    provenance = Provenance(
        format_version=FORMAT_VERSION,
        study=plan.study.name,
        aggregated_at=datetime.now(UTC).isoformat(timespec="seconds"),
        commit=commit(),
        versions=software_versions(),
        training_code=plan.training_code,
        training_commits=sorted({each.commit for each in environments if each.commit}),
        devices=sorted({each.device for each in environments}),
        torch_versions=sorted({each.torch for each in environments}),
        engines=sorted({each.engine or f"reference (torch {each.torch})" for each in environments}),
        model_code={
            module: checksum
            for arm in plan.arms
            for each in arm.possible
            for module, checksum in each.network.model.sources
        },
        runs=list(runs),
        baselines=list(plan.baselines),
        baseline_engines=sorted(filter(None, fitted_with)),
        estimator_engines=sorted(filter(None, estimated_with)),
        datasets={each.name: _of_dataset(each, trained) for each in plan.datasets},
    )
    document = asdict(provenance)
    datasets = document.pop("datasets")
    write_json(plan.folder.provenance, document | plan.laid_out(datasets))


def _of_dataset(dataset: DatasetPlan, origins: Iterable[Origin]) -> DatasetProvenance:
    first_split = [o for o in origins if not o.split and o.identity in dataset.data_by_identity]
    described = {origin.identity: origin.data for origin in first_split}
    trained_on = {arm.condition: arm.data.identity for arm in dataset.arms if not arm.split}
    # With the whole training part, even where all runs stop early on some of it.
    kinds = {
        each.data_name: replace(
            described[trained_on[each.name]], train_examples=dataset.cell(each).data.train_examples
        )
        for each in conditions(dataset.study)
    }
    validated = (origin.validation_examples for origin in first_split)
    return DatasetProvenance(
        data=next(iter(kinds.values())),
        data_checksums=dataset.data.checksums,
        validation_examples=min(filter(None, validated), default=None),
        varied_data={} if "" in kinds else kinds,
    )
