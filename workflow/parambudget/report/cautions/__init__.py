"""A study's cautions: the one list behind `plan`, the closing text, the report and cautions.csv."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace

import pandas as pd

from parambudget.analysis import csv_files
from parambudget.data.profile import Profile
from parambudget.planning.arms import Arm
from parambudget.records.cautions import Caution
from parambudget.report.cautions import choices, design, outcome
from parambudget.report.inputs import ReportInputs
from parambudget.report.wording import listed
from parambudget.study.model import Study

_MOST_VARIANTS = 3  # of one caution, each with its own figures
_FIGURE = re.compile(r"(?<![^ (])[0-9][0-9.,]*(?=[ %,.)])")


def before_training(
    study: Study, arms: Sequence[Arm], data: Mapping[str, Profile]
) -> list[Caution]:
    """The cautions on the data and the networks. `data` has each kind under its settings."""
    conditions = defaultdict(list)
    for arm in arms:
        conditions[arm.condition].append(arm)
    source = arms[0].data
    return [
        *_merged({name: design.on_data(each, study, source) for name, each in data.items()}),
        *_merged({name: design.on_networks(own) for name, own in conditions.items()}),
        *design.on_settings(study, arms),
    ]


def all_cautions(inputs: ReportInputs) -> list[Caution]:
    if inputs.datasets:
        return over_datasets(_of_each_dataset(inputs))
    data = {name: part.profile for name, part in inputs.by_data().items() if part.profile}
    return [
        *before_training(inputs.study, inputs.arms, data),
        *_merged({part.condition: outcome.on_verdicts(part) for part in inputs.by_condition()}),
        *outcome.on_runs(inputs),
        *choices.on_choices(inputs),
    ]


def _of_each_dataset(inputs: ReportInputs) -> dict[str, list[Caution]]:
    studies = {name: part.study for name, part in inputs.datasets.items()}
    return {
        name: [*design.on_same_file(studies, name), *all_cautions(part)]
        for name, part in (inputs.datasets or {"": inputs}).items()
    }


def over_datasets(cautions: Mapping[str, Sequence[Caution]]) -> list[Caution]:
    """The datasets' cautions as one list. One that several have stands once, and names them."""
    names = defaultdict(list)
    for name, own in cautions.items():
        for caution in own:
            names[caution].append(name)
    return [
        c if len(own) == len(cautions) else replace(c, text=f"On {listed(own, len(own))}: {c.text}")
        for c, own in names.items()
    ]


def write_cautions(inputs: ReportInputs) -> None:
    found = _of_each_dataset(inputs)
    columns = [field.name for field in fields(Caution)]
    tables = {name: pd.DataFrame(map(vars, own), columns=columns) for name, own in found.items()}
    csv_files.write_table(csv_files.over_datasets(tables), inputs.folder.table("cautions"))
    print(f"Cautions: {sum(map(len, found.values())):,}")


def _merged(cautions: Mapping[str, Sequence[Caution]]) -> list[Caution]:
    """Merge the conditions' cautions. Each names its conditions, unless it holds under all.

    Of many that differ in their figures alone, the first stands for the rest.
    """
    forms: dict[Caution, dict[Caution, list[str]]] = defaultdict(lambda: defaultdict(list))
    for condition, own in cautions.items():
        for caution in own:
            form = replace(caution, text=_FIGURE.sub("", caution.text))
            forms[form][caution].append(condition)
    merged = []
    for variants in forms.values():
        are_many = len(variants) > _MOST_VARIANTS and len(cautions) > 1
        rest = " (the figures differ under other conditions)" * are_many
        merged += [
            c
            if len(own) == len(cautions)
            else replace(c, text=f"With {listed(own, 3)}{rest}: {c.text}")
            for c, own in list(variants.items())[: 1 if are_many else None]
        ]
    return merged
