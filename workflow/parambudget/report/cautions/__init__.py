"""A study's cautions: the one list behind `plan`, the closing text, the report and cautions.csv."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from functools import lru_cache

import pandas as pd

from parambudget.analysis import csv_files
from parambudget.data.profile import Profile
from parambudget.planning.arms import Arm
from parambudget.records.cautions import Caution
from parambudget.report.cautions import choices, design, outcome
from parambudget.report.inputs import DatasetInputs, StudyInputs
from parambudget.report.prose import TEMPLATES
from parambudget.study.model import Study

_MOST_VARIANTS = 3  # of one caution, each with its own figures


def before_training(
    study: Study, arms: Sequence[Arm], data: Mapping[str, Profile]
) -> list[Caution]:
    """The cautions on the data and the networks. `data` has each kind under its settings."""
    conditions = defaultdict(list)
    for arm in arms:
        conditions[arm.condition].append(arm)
    source = arms[0].data
    of_networks = _merged({name: design.on_networks(own) for name, own in conditions.items()})
    are_both_counted = "flops" in study.vary.count and study.vary.count[1:]
    answered = ("unequal_compute", "unequal_storage") if are_both_counted else ()
    return [
        *_merged({name: design.on_data(each, study, source) for name, each in data.items()}),
        *(caution for caution in of_networks if caution.kind not in answered),
        *design.on_settings(study, arms),
    ]


def all_cautions(inputs: StudyInputs) -> list[Caution]:
    return over_datasets(_of_each_dataset(inputs))


@lru_cache(maxsize=1)  # The table, the page and the terminal each ask for them.
def _of_each_dataset(inputs: StudyInputs) -> dict[str, list[Caution]]:
    studies = {dataset.name: dataset.study for dataset in inputs.datasets}
    added = [caution for addition in inputs.additions for caution in addition.cautions]

    def of(dataset: DatasetInputs) -> list[Caution]:
        data = {name: part.profile for name, part in dataset.by_data().items() if part.profile}
        return [
            *design.on_same_file(studies, dataset.name),
            *before_training(dataset.study, dataset.arms, data),
            *_merged(
                {part.condition: outcome.on_verdicts(part) for part in dataset.by_condition()}
            ),
            *outcome.on_runs(dataset),
            *outcome.on_environments(inputs),
            *added,
            *choices.on_choices(dataset),
        ]

    return {dataset.name: of(dataset) for dataset in inputs.datasets}


def over_datasets(cautions: Mapping[str, Sequence[Caution]]) -> list[Caution]:
    """The datasets' cautions as one list. One that several have stands once, and names them."""
    names = defaultdict(list)
    for name, own in cautions.items():
        for caution in own:
            names[caution].append(name)
    return [
        caution if len(own) == len(cautions) else _reworded(caution, "on_datasets", names=own)
        for caution, own in names.items()
    ]


def write_cautions(inputs: StudyInputs) -> None:
    found = _of_each_dataset(inputs)
    columns = [field.name for field in fields(Caution)]
    tables = {name: pd.DataFrame(map(vars, own), columns=columns) for name, own in found.items()}
    csv_files.write_table(csv_files.over_datasets(tables), inputs.folder.table("cautions"))
    print(f"Cautions: {sum(map(len, found.values())):,}")


def _merged(cautions: Mapping[str, Sequence[Caution]]) -> list[Caution]:
    """Merge the conditions' cautions. Each names its conditions, unless it holds under all.

    Of many that have one kind and subject, the first stands for the rest.
    """
    alike: dict[tuple[str, str], dict[Caution, list[str]]] = defaultdict(lambda: defaultdict(list))
    for condition, own in cautions.items():
        for caution in own:
            alike[caution.kind, caution.about][caution].append(condition)
    merged = []
    for variants in alike.values():
        partial = [caution for caution, names in variants.items() if len(names) < len(cautions)]
        are_many = len(partial) > _MOST_VARIANTS
        for caution, names in variants.items():
            if caution not in partial:
                merged.append(caution)
            elif caution == partial[0] or not are_many:
                merged.append(
                    _reworded(caution, "under_conditions", names=names, stands_for_others=are_many)
                )
    return merged


def _reworded(caution: Caution, macro: str, **facts: object) -> Caution:
    text = TEMPLATES.text(f"cautions/lists.txt:{macro}", text=caution.text, **facts)
    return replace(caution, text=text)
