"""Describing each dataset of a plan in data.json, and reading that back."""

import json
from dataclasses import asdict

from pydantic import TypeAdapter

from parambudget.data.profile import Profile, profile_of
from parambudget.data.reading import read_planned
from parambudget.planning.dataset_plan import DatasetPlan
from parambudget.planning.plan import StudyPlan
from parambudget.system.files import write_json
from parambudget.system.layout import StudyFolder


def write_profiles(plan: StudyPlan) -> None:
    if plan.described:
        documents = {each.name: _document(each) for each in plan.described}
        write_json(plan.folder.data, plan.laid_out(documents))
    else:
        plan.folder.data.unlink(missing_ok=True)  # from when the study had other data


def _document(dataset: DatasetPlan) -> dict[str, object]:
    """If conditions differ in their data, the first's stands at the top, and each in `varied`."""
    kinds = {
        name: asdict(profile_of(source, read_planned(source)))
        for name, source in dataset.data_by_name.items()
    }
    return next(iter(kinds.values())) | {"varied": {} if "" in kinds else kinds}


def read_profiles(plan: StudyPlan, folder: StudyFolder) -> dict[str, dict[str, Profile]]:
    """By dataset, and then by the `data_name` of a condition. A fetched dataset has none."""
    if not plan.described:
        return {}
    whole, reader = json.loads(folder.data.read_bytes()), TypeAdapter(dict[str, Profile])
    return {
        name: reader.validate_python(document["varied"] or {"": document})
        for name, document in whole.get("datasets", {"": whole}).items()
    }
