"""Describing each dataset of a plan in data.json, and reading that back."""

from dataclasses import replace

from parambudget.data.profile import Profile, profile_of_all
from parambudget.planning.plan import Plan
from parambudget.system.files import write_atomically
from parambudget.system.layout import StudyFolder


def write_profiles(plan: Plan) -> None:
    profiles = {
        part.dataset: profile_of_all(part.data_by_name, part.study.weighs_classes)
        for part in plan.described
    }
    whole = profiles.get("") or replace(next(iter(profiles.values())), datasets=profiles)
    whole.write(plan.folder.planned_data)


def publish_profiles(plan: Plan) -> None:
    """Replace data.json along with the tables, so that it always describes their networks' data."""
    if plan.described:
        write_atomically(plan.folder.data, plan.folder.planned_data.read_bytes())
    else:
        plan.folder.data.unlink(missing_ok=True)  # from when the study had other data


def read_profiles(plan: Plan, folder: StudyFolder) -> dict[str, Profile]:
    """Each under its dataset's name. A fetched dataset has none."""
    if not plan.described:
        return {}
    whole = Profile.read(folder.data)
    return whole.datasets or {"": whole}
