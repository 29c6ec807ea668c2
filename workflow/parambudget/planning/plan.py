"""A study, frozen with its data's content and the training code.

Jobs read the plan and never the study file, which may be edited while they wait.
"""

import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict

from parambudget.data.source import DataSource
from parambudget.planning.arms import Arm
from parambudget.planning.code_ids import code_parts, current_lock, joined_code
from parambudget.planning.dataset_plan import DatasetPlan
from parambudget.planning.earlier_plans import migrated
from parambudget.planning.tuning import possible_runs
from parambudget.records.specs import PlannedRun, by_stack
from parambudget.store.inventory import runs_named_in
from parambudget.study.model import Study
from parambudget.system.errors import InputError
from parambudget.system.layout import DATA, RESULTS, StudyFolder


class StudyPlan(BaseModel):
    """A study has a plan for each of its datasets. A lone `dataset` is a list of one."""

    model_config = ConfigDict(frozen=True)

    study: Study
    datasets: tuple[DatasetPlan, ...]
    training_code: str = ""

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(json.dumps(migrated(json.loads(path.read_bytes()))))
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged. Delete it and repeat the command.") from error

    @classmethod
    def of_the_tables(cls, folder: StudyFolder) -> Self:
        """The plan that a folder's tables come from, whatever a later command has set out to do."""
        if folder.aggregated_plan.is_file():
            return cls.read(folder.aggregated_plan)
        # Earlier releases kept only their latest plan.
        if not {*runs_named_in(folder.provenance)} <= {*runs_named_in(folder.plan)}:
            raise InputError(
                f"the study has changed since the tables of {folder.path} were made, so it is "
                f"unknown what data they had. Run {folder.config} again, which trains nothing."
            )
        return cls.read(folder.plan)

    def document(self) -> dict[str, object]:
        """The plan's JSON, with every run that it may come to use, so none is pruned meanwhile."""
        ids = [each.id for run in self.runs_by_id.values() for each in possible_runs(run)]
        return self.model_dump(mode="json") | {"runs": ids, "baselines": [*self.baselines]}

    def under_code(self, training_code: str) -> "StudyPlan":
        # Not `model_copy`, which would keep the runs that were worked out under the other code.
        datasets = []
        for each in self.datasets:
            fields = {name: getattr(each, name) for name in DatasetPlan.model_fields}
            datasets.append(DatasetPlan.model_validate(fields | {"training_code": training_code}))
        return StudyPlan(study=self.study, datasets=tuple(datasets), training_code=training_code)

    @property
    def folder(self) -> StudyFolder:
        return StudyFolder(RESULTS / self.study.name)

    @property
    def described(self) -> list[DatasetPlan]:
        return [each for each in self.datasets if each.is_described]

    @cached_property
    def arms(self) -> list[Arm]:
        return [arm for each in self.datasets for arm in each.arms]

    @cached_property
    def runs(self) -> list[PlannedRun]:
        """The architectures' runs to report, in the study's order."""
        return [run for each in self.datasets for run in each.runs]

    @cached_property
    def runs_by_id(self) -> dict[str, PlannedRun]:
        """The architectures' trials and runs, in the order of training.

        Runs that can train together are neighbours, so that they come to share a job.
        """
        trials = (trial for each in self.datasets for trial in each.trials)
        runs = sorted([*trials, *self.runs], key=lambda run: run.phase)
        return {run.id: run for stack in by_stack(runs) for run in stack}

    @cached_property
    def baselines(self) -> dict[str, PlannedRun]:
        return {run.id: run for each in self.datasets for run in each.baselines}

    def require_current_code(self) -> None:
        if not self.has_current_code:
            raise InputError(
                "this job's runs need other training code than is here. Repeat the command."
            )

    def runs_between(self, first: str, last: str) -> list[PlannedRun]:
        """A job's runs, from first to last. Refused if the study has changed."""
        if not {first, last} <= self.runs_by_id.keys():
            raise InputError("a later command has changed the study, and replaces this job.")
        ids = list(self.runs_by_id)
        return [self.runs_by_id[run] for run in ids[ids.index(first) : ids.index(last) + 1]]

    @cached_property
    def data_by_identity(self) -> dict[str, DataSource]:
        return {key: data for each in self.datasets for key, data in each.data_by_identity.items()}

    def data_of(self, run: PlannedRun) -> DataSource:
        return self.data_by_identity[run.spec.data]

    def prepared(self, data: DataSource) -> Path:
        """The folder of a source's arrays, which any correction of the code might change."""
        corrections = (c.id for c in current_lock().corrections)
        code = "+".join([self.training_code.partition("+")[0], *corrections])
        return DATA / f"{data.origin[:16]}-{code}"

    def to_prepare(self) -> dict[Path, DataSource]:
        sources = (s for part in self.datasets for s in (part.data, *part.by_difficulty.values()))
        return {self.prepared(source): source for source in sources}

    @cached_property
    def current_code(self) -> str:
        """The code that would train the study now, whatever its `training_code` says."""
        arms = (each for arm in self.arms for each in arm.possible)
        specs = (spec for arm in arms for spec in (arm.spec, arm.trial_spec) if spec)
        return joined_code(spec.code for spec in specs)

    @property
    def has_current_code(self) -> bool:
        return code_parts(self.current_code).items() <= code_parts(self.training_code).items()

    def laid_out(self, documents: Mapping[str, Mapping[str, object]]) -> dict[str, object]:
        """Lay out what a JSON file says of each dataset. A lone `dataset` gets the top level."""
        return {"datasets": documents} if self.study.datasets else dict(documents[""])
