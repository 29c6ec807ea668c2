"""Bringing a plan that an earlier release stored into today's form, for `load` and `prune`."""

from typing import Any

Document = dict[str, Any]


def migrated(plan: Document) -> Document:
    if "datasets" in plan:
        return plan
    # A plan stood for its first dataset too, and had `parts` only if there were several.
    parts = plan.get("parts") or [plan]
    datasets = [
        part
        | {
            "name": part.get("dataset", ""),
            "study": _study(part["study"]),
            "data": _source(part["data"]),
        }
        for part in parts
    ]
    return plan | {"study": _study(plan["study"]), "datasets": datasets}


def _study(study: Document) -> Document:
    """`validation_share` could also stand under `tuning`."""
    tuning = dict(study.get("tuning") or {})
    if "validation_share" not in tuning:
        return study
    share = tuning.pop("validation_share")
    training = study["training"] | ({"validation_share": share} if share else {})
    return study | {"training": training, "tuning": tuning}


def _source(source: Document) -> Document:
    """A user's data once had just one scaling, and was a series only if the study said so."""
    settings = source.get("settings") or {}
    if "path" not in settings:
        return source
    has_times = source.get("has_times", bool(settings.get("time")))
    return source | {"settings": {"scaling": "standard"} | settings, "has_times": has_times}
