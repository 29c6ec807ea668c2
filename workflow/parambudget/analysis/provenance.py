"""Where a study's numbers came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

from parambudget.planning.plan import Plan
from parambudget.records.datasets import Description
from parambudget.store.format import FORMAT_VERSION, RunRecord
from parambudget.system.files import JsonRecord
from parambudget.system.machine import commit, software_versions


@dataclass(frozen=True)
class Provenance(JsonRecord):
    format_version: int
    study: str
    aggregated_at: str
    commit: str | None
    versions: dict[str, str]
    training_code: str
    training_commits: list[str]
    devices: list[str]
    torch_versions: list[str]
    data: Description
    data_checksums: dict[str, str]
    runs: list[str]
    engines: list[str] = field(default_factory=list)  # earlier releases wrote none
    validation_examples: int | None = None  # with tuning
    model_code: dict[str, str] = field(default_factory=dict)  # of each module of a user's models
    varied_data: dict[str, Description] = field(default_factory=dict)  # under their settings


def collect_provenance(plan: Plan, records: Mapping[str, RunRecord]) -> Provenance:
    environments = {env for record in records.values() for env in record.environments}
    first = next(iter(records.values()))  # a trial's, if there are any
    described = {record.spec.data: record.data for record in records.values()}
    data = {name: described[source.identity] for name, source in plan.data_by_name.items()}
    return Provenance(
        format_version=FORMAT_VERSION,
        study=plan.study.name,
        aggregated_at=datetime.now(UTC).isoformat(timespec="seconds"),
        commit=commit(),
        versions=software_versions(),
        training_code=plan.training_code,
        training_commits=sorted({env.commit for env in environments if env.commit}),
        devices=sorted({env.device for env in environments}),
        torch_versions=sorted({env.torch for env in environments}),
        data=next(iter(data.values())),
        varied_data={} if "" in data else data,
        model_code={
            module: checksum for arm in plan.arms for module, checksum in arm.network.model.sources
        },
        data_checksums=plan.data.checksums,
        runs=list(records),
        engines=sorted({env.engine or f"reference (torch {env.torch})" for env in environments}),
        validation_examples=first.data.test_examples if plan.study.tuning else None,
    )
